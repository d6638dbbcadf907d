"""python docs/images/report.py: regenerates report.png. Requires playwright, and chromium on the PATH.

The texts are the project's model-written support messages. Their dates and channels are synthetic, with an
outage in May, and `emotune report` predicts their emotions.
"""

import csv
import io
import random
import shutil
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from emotune.core.starter_rows import starter_rows, written_rows

IMAGE_DIRECTORY = Path(__file__).parent
WIDTH = 900
CHANNELS = ["email", "live chat", "social media", "in-app form"]


def write_tickets(path: Path) -> None:
    rng = random.Random(0)
    files = sorted((IMAGE_DIRECTORY.parents[1] / "recipes" / "texts").glob("support-*.yaml"))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["created", "channel", "text"])
        for row in [*starter_rows("support"), *(row for name in files for row in written_rows(name))]:
            is_angry = row.labels[0] in ("angry", "frustrated")
            day = rng.randrange(63, 84) if is_angry and rng.random() < 0.45 else rng.randrange(112)
            [channel] = rng.choices(CHANNELS, [3, 2, 5, 1] if is_angry else [5, 4, 2, 2])
            writer.writerow([date(2024, 3, 4) + timedelta(day), channel, row.text.removeprefix("@user ")])


with tempfile.TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
    table, report = Path(temporary_directory, "tickets.csv"), Path(temporary_directory, "report.html")
    write_tickets(table)
    options = ["--labels", "support", "--lm", "none", "--by", "channel", "--date-column", "created"]
    subprocess.run([sys.executable, "-m", "emotune", "report", table, "-o", report, *options], check=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": WIDTH, "height": 900})
    page.goto(report.as_uri())
    screenshot = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    boxes = [section.bounding_box() for section in page.locator("section").all()]

# Split the top of the page in two, and paste the halves side by side.
split_y = round(boxes[2]["y"] - 8)
image = Image.new("RGB", (2 * screenshot.width - 12, split_y + 10), screenshot.getpixel((0, 0)))
image.paste(screenshot.crop((0, 0, screenshot.width, split_y)))
image.paste(screenshot.crop((12, split_y, screenshot.width, 2 * split_y - 10)), (screenshot.width, 20))
image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE).save(
    IMAGE_DIRECTORY / "report.png", optimize=True
)
