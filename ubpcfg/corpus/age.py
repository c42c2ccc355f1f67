"""Ages in CHAT's notation, years;months.days, and ranges of them."""

import datetime
import re
from dataclasses import dataclass
from functools import total_ordering

from ubpcfg.errors import InputError

MONTHS_PER_YEAR = 12
DAYS_PER_MONTH = 365.25 / MONTHS_PER_YEAR
_MAX_DAYS = 31
# Day 29 ends a month, so that a range up to 2;3.29 or 2;3.30 includes an age given as 2;3.
_LAST_DAY_OF_MONTH = 29
# A rounded 26.995 months is 2;3.0, while 2;2.30 is 26.986.
_ROUNDING_TOLERANCE_MONTHS = 0.006

_CHAT_AGE = re.compile(r"(\d{1,3}) *; *(?:(\d{1,2})(?:\.(\d{1,2})?)?|\.)?")
_MONTHS = re.compile(r"\d{1,4}(\.\d*)?")
_FILE_NAME = re.compile(r"([01]\d)(0\d|1[01])([0-2]\d|3[01])[a-z]?\d?\.\w+", re.IGNORECASE)

_YearMonthDay = tuple[int, int, int]


@total_ordering
@dataclass(frozen=True, slots=True)
class Age:
    """An age at the precision it was given in: `Age(2, 3)` is any day of the month that starts at 2;3.0.

    Parameters
    ----------
    year : int
        Completed years.
    month : int, optional
        Completed months, from 0 to 11.
    day : int, optional
        Completed days.
    """

    year: int
    month: int | None = None
    day: int | None = None

    @classmethod
    def parse(cls, text: str) -> Age:
        """Parse an age.

        Parameters
        ----------
        text : str
            `2;3`, `2;03.15`, or a number of months such as `27` or `27.5`.

        Returns
        -------
        Age
            The age, at the precision of `text`.
        """
        text = text.strip()
        if _MONTHS.fullmatch(text):
            return cls.from_months(float(text)) if "." in text else cls(*divmod(int(text), MONTHS_PER_YEAR))
        match = _CHAT_AGE.fullmatch(text)
        if not match or int(match[2] or 0) >= MONTHS_PER_YEAR or int(match[3] or 0) > _MAX_DAYS:
            raise InputError(f"{text!r} is not an age: write years;months.days (2;3 or 2;03.15) or months (27)")
        return cls(*(int(part) for part in match.groups() if part))

    @classmethod
    def from_months(cls, months: float) -> Age:
        """Return the age to the nearest day, with months of equal length as in childes-db."""
        whole_months = int(months + _ROUNDING_TOLERANCE_MONTHS)
        days = round((months - whole_months) * DAYS_PER_MONTH)
        return cls(*divmod(whole_months, MONTHS_PER_YEAR), days)

    @classmethod
    def from_dates(cls, birth_date: datetime.date, date: datetime.date) -> Age:
        """Return the age on `date` in calendar months and days."""
        from dateutil.relativedelta import relativedelta

        difference = relativedelta(date, birth_date)
        return cls(difference.years, difference.months, difference.days)

    @classmethod
    def from_file_name(cls, name: str) -> Age | None:
        """Return the age in a TalkBank-style file name: `020315a.cha` is 2;3.15."""
        match = _FILE_NAME.fullmatch(name.rpartition("/")[2])
        return cls(*map(int, match.groups())) if match else None

    @property
    def months(self) -> float:
        """The whole age in months."""
        year, month, day = self.first_day
        return MONTHS_PER_YEAR * year + month + day / DAYS_PER_MONTH

    @property
    def first_day(self) -> _YearMonthDay:
        """The earliest year, month and day that the age can mean."""
        return self.year, self.month or 0, self.day or 0

    @property
    def last_day(self) -> _YearMonthDay:
        """The latest year, month and day that the age can mean."""
        month = MONTHS_PER_YEAR - 1 if self.month is None else self.month
        day = _LAST_DAY_OF_MONTH if self.day is None else self.day
        return self.year, month, day

    def overlaps(self, other: Age) -> bool:
        """Return whether the two ages could be the same day."""
        return self.first_day <= other.last_day and other.first_day <= self.last_day

    def __lt__(self, other: Age) -> bool:
        return (self.first_day, str(self)) < (other.first_day, str(other))

    def __str__(self) -> str:
        return f"{self.year};{'' if self.month is None else self.month}{'' if self.day is None else f'.{self.day}'}"

    def __repr__(self) -> str:
        return f"<Age {self}>"


@dataclass(frozen=True, slots=True)
class AgeRange:
    """A range of ages, inclusive at the precision given.

    Parameters
    ----------
    low, high : Age or None
        The bounds. None leaves the range open on that side.
    """

    low: Age | None
    high: Age | None

    @classmethod
    def parse(cls, ages: Ages) -> AgeRange:
        """Parse a range of ages.

        Parameters
        ----------
        ages : str, number, Age or pair
            `2;0-2;3`, `24-27`, `2;6-`, a single age, or a pair of bounds.

        Returns
        -------
        AgeRange
            The range.
        """
        if isinstance(ages, AgeRange):
            return ages
        texts = list(ages) if isinstance(ages, tuple | list) else re.split("[-–—]", str(ages))
        bounds = [None if text is None or not str(text).strip() else Age.parse(str(text)) for text in texts]
        if len(bounds) > 2 or not any(bounds):
            raise InputError(f"{ages!r} is not an age range: write FROM-TO, as in 2;0-2;3 or, in months, 24-27")
        age_range = cls(bounds[0], bounds[-1])
        if age_range.low and age_range._is_above(age_range.low.first_day):
            raise InputError(f"the age range {age_range} ends before it starts")
        return age_range

    def _is_below(self, day: _YearMonthDay) -> bool:
        return self.low is not None and day < self.low.first_day

    def _is_above(self, day: _YearMonthDay) -> bool:
        if self.high is None:
            return False
        bound = tuple(part for part in (self.high.year, self.high.month, self.high.day) if part is not None)
        return day[: len(bound)] > bound

    def __contains__(self, age: Age) -> bool:
        return not self._is_below(age.first_day) and not self._is_above(age.last_day)

    def describe_ambiguity(self, age: Age | None) -> str | None:
        """Return why it is undecidable whether `age` is in the range, or None if it is decidable."""
        if age is None:
            return "no age"
        if age not in self and not self._is_below(age.last_day) and not self._is_above(age.first_day):
            return f"an age too coarse for the range {self}"
        return None

    def __str__(self) -> str:
        return str(self.low) if self.low == self.high else f"{self.low or ''}-{self.high or ''}"


Ages = str | float | Age | AgeRange | tuple[str | float | Age | None, str | float | Age | None]


def describe_ages(ages: list[Age | None]) -> str:
    """Return the range from the minimum to the maximum of `ages`, for messages."""
    known_ages = [age for age in ages if age]
    return str(AgeRange(min(known_ages), max(known_ages))) if known_ages else "unknown"
