"""Users' names on the screen."""
from fake_root import root
from harness import needs, needs_root
from screen import needs_tmux, terminal


@needs_tmux
@needs_root
@needs("unshare")
def test_long_names_are_whole_where_there_is_room_and_never_alike(proctop, terminal, root):
    names = {2001: "alexandra.miller", 2002: "alexandra.moreno", 2003: "service-account-1@lab.example",
             2004: "service-account-2@lab.example"}
    for uid in names:
        root.process(uid, uid=uid)
    root.write("passwd", "".join(f"{name}:x:{uid}:1::/:/bin/sh\n" for uid, name in names.items()))
    screen = terminal("unshare", "--mount", "sh", "-c",
                      'mount --bind "$0/passwd" /etc/passwd && exec "$@"', root,
                      *proctop.command("--root", root, "-d0.1", "--columns=pid,user,command"))
    screen.until(lambda frame: all(name in frame for name in names.values()))
    screen.resize(41, 24).until(lambda frame: frame.column("USER")[2:]
                                == ["service-account-1…", "service-account-2…"])
