"""A MkDocs hook: a file outside docs/ that a page links to joins the site, as plain text.

So the same link works in the repository and on the site.
"""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
LINK_OUT = re.compile(r"\]\(\.\./([^)#]+)\)")


def on_files(files, config):
    pages = files.documentation_pages()
    for name in sorted({name for page in pages for name in LINK_OUT.findall(page.content_string)}):
        if (ROOT / name).is_file():  # MkDocs reports any other as a broken link
            files.append(File.generated(config, f"{name}.txt", abs_src_path=str(ROOT / name)))
    return files


def on_page_markdown(markdown, **_):
    return LINK_OUT.sub(r"](\1.txt)", markdown)
