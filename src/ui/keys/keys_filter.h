/* Keys that choose which rows there are, and find one among them. */
#pragma once

struct ui;

enum toggle {
	TOGGLE_THREADS,
	TOGGLE_KERNEL_THREADS,
	TOGGLE_IDLE,
};

void narrow_search(struct ui *ui, int unused);
void narrow_filter(struct ui *ui, int unused);
void narrow_pick_user(struct ui *ui, int unused);
void narrow_pick_grouping(struct ui *ui, int unused);
void narrow_toggle_tree(struct ui *ui, int unused);
void narrow_fold(struct ui *ui, int folds);
void narrow_toggle(struct ui *ui, int toggle);
