/* From the terminal's bytes to keys. */
#pragma once

#include <curses.h>

/* Keys are characters, or curses' codes moved above the last character. */
#define KEY(code) (0x200000 + (code))
#define F(number) KEY(KEY_F(number))
#define KEY_ESCAPE 27
#define CONTROL(letter) ((letter)&0x1F)

/* The older mouse interface of ncurses has no name for the wheel turning down. */
#ifdef BUTTON5_PRESSED
#define WHEEL_DOWN BUTTON5_PRESSED
#else
#define WHEEL_DOWN REPORT_MOUSE_POSITION
#endif

/* Once the terminal is open. */
void keyboard_define_keys(void);
/* 0 when none is waiting. Enter is always '\n', and Backspace KEY(KEY_BACKSPACE). */
int keyboard_key(void);
