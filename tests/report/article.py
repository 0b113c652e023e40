"""A plain LaTeX article, and what does not fit it."""

import re
import subprocess


def misfits(files, folder, preamble=r"\documentclass{article}"):
    """What pdflatex says of boxes and floats that are too large, once all have compiled."""
    inputs = "".join(f"\\input{{{file.resolve()}}}\\clearpage\n" for file in files)
    (folder / "article.tex").write_text(f"{preamble}\\begin{{document}}{inputs}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "article.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    return re.findall(r"Overfull .*|Float too large.*", log)


def pages(folder):
    """The text of each page of the article that was last compiled there."""
    text = subprocess.check_output(["pdftotext", "-layout", folder / "article.pdf", "-"], text=True)
    return text.split("\f")[:-1]
