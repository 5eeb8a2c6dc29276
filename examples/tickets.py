"""Write the made-up support tickets that the manual's examples use.

    ./run python examples/tickets.py

It writes tickets.csv, which has no labels, the list of teams in teams.txt, and week2.csv.
"""

import csv
import random
from pathlib import Path

SUBJECTS = {
    "billing": "invoice, bill, payment, card charge, receipt, subscription fee, tax amount",
    "refunds": "refund, returned item, credit note, reimbursement, cancelled order, money back",
    "delivery": "parcel, package, shipment, tracking number, courier, delivery date, order",
    "account": "password, login, profile, email address, user name, security code, subscription",
}
PROBLEMS = {
    "billing": "is too high, shows the wrong amount, was charged twice, is overdue",
    "refunds": "has not been paid back, was only partly repaid, was refused",
    "delivery": "has not arrived, went to the wrong street, is stuck at the depot, came damaged",
    "account": "is locked, cannot be changed, is not recognised, needs a reset",
}
GENERIC_PROBLEMS = "is wrong, is missing, does not work, is still not sorted out, makes no sense"
OPENINGS = "Hello, my; My; I think my; Since Monday my; Again my; Good morning, our; Sorry, but the"
CLOSINGS = "; Please help.; Thanks.; Can you check?; It is urgent.; Who can I call?"


def generate_tickets(count, seed):
    """Return the team of each of `count` distinct texts."""
    rng, teams_by_text = random.Random(seed), {}

    def choose_phrase(phrases, separator=", "):
        parts = phrases.split(separator)
        return parts[int(rng.random() * len(parts))]

    while len(teams_by_text) < count:
        team = choose_phrase("billing, billing, refunds, delivery, delivery, account, account")
        problem = choose_phrase(PROBLEMS[team] if rng.random() < 0.6 else GENERIC_PROBLEMS)
        opening, closing = choose_phrase(OPENINGS, "; "), choose_phrase(CLOSINGS, "; ")
        teams_by_text[f"{opening} {choose_phrase(SUBJECTS[team])} {problem}. {closing}".strip()] = (
            team
        )
    return teams_by_text


def write_example_files(directory):
    """Write the three files to `directory`, and return the team of each text."""
    teams_by_text = generate_tickets(700, seed=0)
    rows = [[f"T{number}", text, ""] for number, text in enumerate(teams_by_text, start=1001)]
    for file_name, file_rows in (("tickets.csv", rows[:500]), ("week2.csv", rows[500:])):
        with (directory / file_name).open("x", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["ticket", "body", "team"], *file_rows])
    with (directory / "teams.txt").open("x", encoding="utf-8") as file:
        file.write("\n".join(SUBJECTS) + "\n")
    return teams_by_text


if __name__ == "__main__":
    write_example_files(Path())
