"""Drives Chromium through the pages of `icebergfs browse`, and holds them to what `icebergfs cat` gives.

usage: browse_pages.py LAKE CHROMIUM_DIR SCRATCH_DIR
"""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow.parquet as pq
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.expected_conditions import staleness_of
from selenium.webdriver.support.ui import Select, WebDriverWait

lake, programs, scratch = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
downloads = scratch / "downloads"
os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = str(programs / "chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", f"user-data-dir={scratch / 'profile'}", "window-size=1300,1000"]:
        options.add_argument("--" + flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver = webdriver.Chrome(options, webdriver.ChromeService(str(programs / "chromedriver")))
    driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
    return driver


def cat(path, *flags):
    return subprocess.check_output(["icebergfs", "cat", lake, path, *flags])


def tsv(path):
    return [line.split("\t") for line in cat(path).decode().split("\n")[1:-1]]


def until(condition):
    return WebDriverWait(browser, 120, 0.05).until(condition)


def one(selector):
    return browser.find_element("css selector", selector)


def texts(selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def settle():
    until(lambda _: browser.execute_script("return document.readyState == 'complete'") and not texts("[data-part]"))
    assert browser.title.endswith("icebergfs") and not texts("main script, main img, aside script, aside img")


def go(act):
    page = one("html")
    act()
    until(staleness_of(page))
    settle()


def follow(text):
    go(browser.find_element("link text", text).click)


def submit(form, **fields):
    for name, value in fields.items():
        field = one(f"{form} [name={name.rstrip('_')}]")
        if field.tag_name == "select":
            Select(field).select_by_value(value)
        else:
            field.clear()
            field.send_keys(value)
    go(one(f"{form} button:not([type=button])").click)


def tree_path():
    return unquote(urlsplit(browser.current_url).path).split("/", 3)[3]


def download(label):
    browser.find_element("link text", label).click()
    (file,) = until(lambda _: [*downloads.glob("[!.]*.csv"), *downloads.glob("[!.]*.parquet")])
    until(lambda _: len(list(downloads.iterdir())) == 1)
    contents = file.read_bytes()
    file.unlink()
    return file.name, contents


def check_rows():
    path = tree_path()
    assert "/snapshots/" in path and not texts(".problem"), (path, texts(".problem"))
    assert texts("#count") == [f"{int(cat(path + 'count.txt')):,}"]
    header, *rows = csv.reader(io.StringIO(cat(path + "limit.100/rows.csv").decode(), newline=""))
    assert texts("#preview th") == header
    assert texts("#preview td") == [cell for row in rows for cell in row or [""]]
    assert len(texts("#preview .null")) == sum(row.count("\\N") for row in tsv(path + "limit.100/rows.tsv"))
    steps = json.loads(cat(path + "plan.json"))["steps"]
    assert texts("#funnel td:nth-child(3)") == [f"{step['out']['files']:,}" for step in steps]


def check_downloads_and_snippets():
    path = tree_path()
    rows, export = cat(path + "rows.csv"), cat(path + "export.parquet")
    name, contents = download("CSV")
    assert contents == rows
    assert download("CSV for a spreadsheet")[1] == b"\xef\xbb\xbf" + cat(path + "rows.csv", "--inert-text")
    assert download("Parquet")[1] == export
    shell, python, duckdb = texts(".snippet pre")
    assert subprocess.check_output(["bash", "-c", shell]) == rows
    want = pq.read_table(io.BytesIO(export))
    for code, got in (python, "repr(table.to_pylist())"), (duckdb, "len(result)"):
        lines = subprocess.check_output([sys.executable, "-c", f"{code}\nprint({got})"], text=True).split("\n")
        assert lines[-2] == (repr(want.to_pylist()) if code == python else str(len(want)))
    return name


def visit_lake():
    tables = tsv("tables.tsv")
    assert texts("#tables td:first-child a") == [table[0] for table in tables]
    assert texts("#tables .failed") == [table[9] for table in tables if table[0] == "broken"]
    follow("Rows")
    assert texts("#tables tbody tr:first-child td")[:2] == ["shop/sales", "5,000,000"]
    submit("[role=search]", search="INNER.code")
    assert texts("#tables td:first-child") == ["all_types place.inner.code"]


def visit_nested():
    follow("all_types")
    check_rows()
    submit("#filter", column="place.inner.n", op="notnull")
    check_rows()
    check_downloads_and_snippets()


def visit_demo():
    follow("shop/sales")
    check_rows()
    one("#preview tbody td:nth-child(5)").click()
    go(lambda: browser.switch_to.active_element.send_keys(Keys.ENTER))
    submit("#where", where="regoin = eu")
    assert 'did you mean "region"' in texts(".problem")[0] and not texts("#preview")
    assert one("[name=where]").get_attribute("value") == "regoin = eu"
    submit("#where", where="id < 20000")
    submit("#sample", by="customer_id", from_="10", to="30")
    one("[value=sku][type=checkbox]").click()
    submit("#columns")
    assert tree_path().endswith("/where.region.eq.eu/where=id < 20000/sample.customer_id.10-30/except.sku/")
    check_rows()
    assert check_downloads_and_snippets().startswith("sales_2026-08-25T2300_region.eq.eu_id-lt-20000")
    follow("tags/audited")
    assert cat(tree_path() + "snapshot.txt") == cat("shop/sales/tags/audited/snapshot.txt") and texts(".newer")
    submit("#at", at="2026-08-03")
    assert cat(tree_path() + "snapshot.txt") == cat("shop/sales/as-of/2026-08-03/snapshot.txt")
    check_rows()
    go(browser.back)
    go(one(".step a").click)
    assert "region" not in tree_path()
    check_rows()

    follow("History")
    assert texts("#timeline .code") == [commit[0] for commit in reversed(tsv("shop/sales/history.tsv"))]
    go(browser.find_element("xpath", "//tr[contains(., '09:15')]//a[. = 'Changed rows']").click)
    assert texts("#summary .delete") == ["100 deleted"]
    assert texts("#preview td:nth-child(2)") == [row[0] for row in tsv(tree_path() + "rows.tsv")]

    follow("Upkeep")
    assert texts("#health b")[0] == "99" and sum(map(int, texts("#sizes .number:is(td)"))) == 99
    assert texts("#storage tfoot td")[1] == str(json.loads(cat("shop/sales/storage.json"))["total"]["files"])
    assert sorted(texts("#partitions td:first-child")) == sorted(row[0] for row in tsv("shop/sales/partitions.tsv"))


def visit_markup():
    go(one("#tables td a").click)
    check_rows()
    for row in 2, 4, 7, 8:
        one(f"#preview tbody tr:nth-child({row}) td:nth-child(2)").click()
        submit("#filter")
        assert texts("#count") == ["1"]
        check_rows()
        if row == 2:
            check_downloads_and_snippets()
        go(browser.back)
    one("[value=id][type=checkbox]").click()
    submit("#columns")
    go(one(".refs a:last-child").click)
    check_rows()
    assert b'"\'=1+1"' in download("CSV for a spreadsheet")[1]

    follow("History")
    go(one("#timeline tbody tr:last-child .actions a:last-child").click)
    follow("Compare to here")
    submit("#key", key="id")
    changed = list(csv.reader(io.StringIO(cat(tree_path() + "rows.csv").decode(), newline="")))
    for tag, kind in ("del", "UPDATE_BEFORE"), ("ins", "UPDATE_AFTER"):
        assert texts("#preview " + tag) == [row[1] for row in changed if row[2] == kind] != []
    check_downloads_and_snippets()


with subprocess.Popen(["icebergfs", "browse", lake, "--no-open"], stdout=subprocess.PIPE, text=True) as server:
    try:
        with start_chromium() as browser:
            address = server.stdout.readline().split()[-1]
            browser.get(f"data:text/html,<a href='{address}'>A link on another site</a>")
            one("a").click()
            until(lambda _: texts("#tables"))
            assert browser.execute_script("return document.cookie") == ""
            visit_lake()
            for visit in visit_nested, visit_demo, visit_markup:
                browser.get(address.partition("?")[0])  # with no prefix, which the browser remembers
                until(lambda _: texts("#tables"))
                visit()
            assert not [line for line in browser.get_log("browser") if line["source"] != "network"]
    finally:
        server.terminate()
