"""The ages in a table: CHAT's notation, numbers in a named unit, months, or the days of childes-db's 2017 exports."""

import re

from ubpcfg.corpus.age import DAYS_PER_MONTH, MONTHS_PER_YEAR, Age
from ubpcfg.corpus.tabular.table import Row, Table
from ubpcfg.errors import InputError

# A child who speaks is older than 9 months, so smaller numbers are years; and younger than 240, so larger are days.
MIN_MONTHS = 9
MAX_MONTHS = 240
_MIN_DAYS = 60  # a smaller number is not the age in days of a recorded child
_UNITS_PER_MONTH = {"months": 1, "days": DAYS_PER_MONTH, "weeks": DAYS_PER_MONTH / 7, "years": 1 / MONTHS_PER_YEAR}
_NUMBER = re.compile(r"\d{1,5}([.,]\d*)?([eE][-+]?0*[0-4])?")
_THOUSANDS = re.compile(r"[1-9][.,]\d{3}")


def parse_ages(table: Table) -> tuple[dict[str, Age | None], str]:
    """Return the age that each cell of the age column stands for, and the unit of its numbers."""
    first_rows = {row.age: row for row in reversed(table.rows) if row.age}
    numbers = {text: float(text.replace(",", ".")) for text in first_rows if _NUMBER.fullmatch(text)}
    unit = table.age_unit or _infer_unit(table, numbers, first_rows)
    are_integers = all(number.is_integer() for number in numbers.values())
    ages: dict[str, Age | None] = {"": None}
    for text, row in reversed(first_rows.items()):
        try:
            if text not in numbers:
                ages[text] = Age.parse(text)
            elif are_integers and unit == "months":
                ages[text] = Age(*divmod(int(numbers[text]), MONTHS_PER_YEAR))
            elif are_integers and unit == "years":
                ages[text] = Age(int(numbers[text]))
            else:
                ages[text] = Age.from_months(numbers[text] / _UNITS_PER_MONTH[unit])
        except InputError as error:
            raise table.create_error(row, str(error)) from None
    return ages, unit


def _infer_unit(table: Table, numbers: dict[str, float], first_rows: dict[str, Row]) -> str:
    if not numbers:
        return "months"
    if all(map(_is_childes_db_days, numbers.values())):
        return "days"
    days = [text for text, number in numbers.items() if number > MAX_MONTHS]
    months = [text for text, number in numbers.items() if number < _MIN_DAYS and not _is_childes_db_days(number)]
    advice = "name the column age_days or age_months"
    if days and months:
        cause = f"the age {days[0]} looks like days but {months[0]} like months; {advice}"
        raise table.create_error(first_rows[days[0]], cause)
    text = next(iter(numbers))
    if all(map(_THOUSANDS.fullmatch, numbers)):
        cause = f"the age {text} could be months, or days with a thousands separator; {advice}"
        raise table.create_error(first_rows[text], cause)
    if table.columns["age"].lower() != "target_child_age" and max(numbers.values()) < MIN_MONTHS:
        advice = "write years;months.days (2;3), or name the column age_years or age_months"
        raise table.create_error(first_rows[text], f"the age {text} looks like years; {advice}")
    return "days" if days else "months"


def _is_childes_db_days(number: float) -> bool:
    """Test for an age in days as childes-db writes it: whole months of 30.4375 days, plus whole days."""
    return number > DAYS_PER_MONTH and (number % DAYS_PER_MONTH).is_integer()
