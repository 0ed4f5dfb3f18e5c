"""English given names, from Faker's lists."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from importlib import import_module


class Gender(StrEnum):
    """As the pronoun that stands for a person."""

    MALE, FEMALE, EITHER = "he", "she", "either"


@cache
def given_names(*locales: str) -> Mapping[str, Gender]:
    """Capitalised. `en` has about 6,800; `en_US` and `en_GB` have their country's commonest."""
    lists = [import_module(f"faker.providers.person.{locale}").Provider for locale in locales]
    male = {name for each in lists for name in each.first_names_male}
    female = {name for each in lists for name in each.first_names_female}
    groups = {Gender.MALE: male, Gender.FEMALE: female, Gender.EITHER: male & female}
    return {name: gender for gender, names in groups.items() for name in sorted(names)}
