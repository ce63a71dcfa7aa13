"""Write prior.json from examples.txt. Run it after any change to the examples, the words or the features."""

import json

from trainer.models.palate.stated.examples import written_examples
from trainer.models.palate.stated.fitting import fit_prior
from trainer.models.palate.stated.judge import PRIOR_FILE

_LEAST_WEIGHT = 0.02  # Smaller ones are most of the features, and decide nothing.


def main() -> None:
    weights = fit_prior(written_examples())
    kept = {name: round(weight, 2) for name, weight in weights.items() if abs(weight) >= _LEAST_WEIGHT}
    PRIOR_FILE.write_text(json.dumps(kept, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
