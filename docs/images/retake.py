"""Retake consultation.png from the real app: `python docs/images/retake.py`."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

SERVE = [sys.executable, "-m", "cupula", "serve", "--port", "0"]
WIDTH = 1180

with subprocess.Popen(SERVE, stdout=subprocess.PIPE, text=True) as server:
    try:
        address = server.stdout.readline().split()[3]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(
                viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.25
            )
            page.goto(f"{address}/examples/menieres")
            card = page.locator(".differential").bounding_box()
            page.set_viewport_size({"width": WIDTH, "height": int(card["y"] + card["height"]) + 18})
            page.screenshot(path=Path(__file__).with_name("consultation.png"))
    finally:
        server.terminate()
