"""Write docs/page.png, a screenshot of the labelling page with SciPy's texts (BSD licence).

./run python benchmarks/page_picture.py
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

from harness import ROOT

sys.path += [str(ROOT / "tests"), str(ROOT / "examples")]
import try_the_page
from support.browser import get_document_text, launch_chromium, run_server, submit_label

MIN_LABEL_COUNT, TEXT_LENGTHS = 40, range(55, 200)


def main():
    labels_by_text = try_the_page.read_summaries()
    with tempfile.TemporaryDirectory() as directory, launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1000, "height": 620}, device_scale_factor=1.6)
        with run_server(directory, *try_the_page.write_example_files(Path(directory))) as server:
            page.goto(server.url)
            label_count = 0
            while label_count < MIN_LABEL_COUNT or len(get_document_text(page)) not in TEXT_LENGTHS:
                submit_label(page, labels_by_text[get_document_text(page)])
                label_count += 1
            screenshot = Image.open(io.BytesIO(page.screenshot()))
    quantized = screenshot.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
    quantized.save(ROOT / "docs" / "page.png", optimize=True)


if __name__ == "__main__":
    main()
