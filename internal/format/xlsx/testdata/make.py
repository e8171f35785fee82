#!/usr/bin/env python3
"""Makes the workbooks in this folder. It needs openpyxl, and LibreOffice's soffice."""
import datetime as dt
import os
import subprocess
import tempfile

from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904

os.chdir(os.path.dirname(os.path.abspath(__file__)))


def save_again(source, target):
    with tempfile.TemporaryDirectory() as folder:
        profile = f"-env:UserInstallation=file://{folder}/profile"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, source], check=True)
        with open(os.path.join(folder, source), "rb") as made, open(target, "wb") as out:
            out.write(made.read())


def values(name, epoch=None):
    book = Workbook()
    if epoch:
        book.epoch = epoch
    sheet = book.active
    sheet.title = "Values"
    sheet.append(["what", "value"])
    for what, value, shown in [
        ("integer", 42, None),
        ("rounded", 1234.567, "#,##0.0"),
        ("percent", 0.125, "0%"),
        ("money", -7.25, '"$"#,##0.00;[Red]("$"#,##0.00)'),
        ("unit", 3, '0 "days"'),
        ("padded", 1234, "00000"),
        ("zeros", "007", None),
        ("truth", True, None),
        ("date", dt.date(2024, 2, 29), "d-mmm-yy"),
        ("hidden time", dt.datetime(2024, 1, 31, 13, 5), "mm/dd/yyyy"),
        ("timestamp", dt.datetime(2024, 1, 31, 23, 59, 59, 250000), None),
        ("time", dt.time(13, 5, 59), "h:mm AM/PM"),
        ("duration", dt.timedelta(hours=36, minutes=30), "[h]:mm"),
        ("lines", ' a "b"\nc ', None),
        ("rich", CellRichText("Zo", TextBlock(InlineFont(b=True), "ë")), None),
        ("error", "#DIV/0!", None),
        ("formula", "=B2*2", None),
        ("blank formula", '=IF(B2>0,"",1)', None),
    ]:
        sheet.append([what, value])
        if shown:
            sheet.cell(sheet.max_row, 2).number_format = shown
    book.save(name)


values("openpyxl.xlsx")
values("1904.xlsx", CALENDAR_MAC_1904)
save_again("openpyxl.xlsx", "libreoffice.xlsx")

book = Workbook()
book.active.title = "Empty"
sheet = book.create_sheet("People")
for line in [["Staff list"], [], ["id", "name", "city"], [1, "Ann", "Oslo"], [2, "Zoë, Jr"], ["#N/A", "Eve", "Rome"], [], [3, 'Al "Bo"', "Lima"]]:
    sheet.append(line)
sheet.merge_cells("A1:C1")
lookup = book.create_sheet("Lookup")
lookup.append(["code"])
lookup.sheet_state = "hidden"
book.save("report.xlsx")
