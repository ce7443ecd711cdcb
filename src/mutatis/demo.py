"""A made-up table of loan applications, to try mutatis on."""

import numpy as np
import pandas as pd

THRESHOLD = 600


def loan_table(rows: int = 4000, random_state: int = 0) -> pd.DataFrame:
    """Applicants, scored by a lender who never looks at sex.

    The women earn less, have been in their job for less time, and work part time more often. A
    loan is approved at a score of 600.
    """
    rng = np.random.default_rng(random_state)
    female = rng.random(rows) < 0.45
    age = rng.integers(21, 70, rows)
    income = np.exp(rng.normal(10.6 + 0.006 * (age - 40) - 0.16 * female, 0.35)).round(-1)
    years_in_job = (rng.gamma(2.5, 2.6, rows) * np.where(female, 0.8, 1.0)).round(1)
    part_time = rng.random(rows) < np.where(female, 0.22, 0.1)
    debt_ratio = rng.beta(2.5, 6, rows).round(3)
    score = (
        640 + 110 * np.log(income / 42_000) + 5 * years_in_job - 190 * debt_ratio - 20 * part_time
    )
    return pd.DataFrame(
        {
            "applicant": [f"A{number:05}" for number in range(1, rows + 1)],
            "sex": np.where(female, "Female", "Male"),
            "age": age,
            "region": rng.choice(["North", "South", "East", "West"], rows),
            "income": income.astype(np.int64),
            "years_in_job": years_in_job,
            "contract": np.where(part_time, "part time", "full time"),
            "debt_ratio": debt_ratio,
            "score": score.round(1),
        }
    )
