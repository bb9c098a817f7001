"""write_help.py SHARE-DIRECTORY [EMULATOR] CUVET: writes the man page and the completions."""

import sys
from pathlib import Path

import completions
from help_model import read_program
from man_page import render_man_page

FILES = {
    "man/man1/cuvet.1": render_man_page,
    "bash-completion/completions/cuvet": completions.render_bash,
    "zsh/site-functions/_cuvet": completions.render_zsh,
    "fish/vendor_completions.d/cuvet.fish": completions.render_fish,
}

if __name__ == "__main__":
    program = read_program(sys.argv[2:])
    for name, render in FILES.items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(render(program))
