"""The Node view on screen."""
from fake_root import root
from screen import needs_tmux, show, terminal

pytestmark = needs_tmux


def test_key_opens_the_node_view_and_goes_back(show, root):
    root.process(1, "init")
    screen = show("--root", root, ready="init")

    frame = screen.press("S").until("MEANING")
    assert frame.search(r"Processes . Node  \(Esc goes back\)")
    screen.press("/", "uptime", "Enter").until(lambda frame: "uptime" in frame.selected)
    screen.press("Enter").until("─ uptime ─")
    screen.press("Space", "S").until_ids(1)


def test_node_and_devices_replace_each_other(show, root):
    root.process(1, "init")
    screen = show("--root", root, ready="init")

    screen.press(*"DSDSDSDS").until("MEANING")
    screen.press("Escape").until_ids(1)
