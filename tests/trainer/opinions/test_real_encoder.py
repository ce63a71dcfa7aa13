import json
import subprocess
import sys

import pytest

from tests.offline import USERS_ENVIRONMENT

SCRIPT = """
import json, sys
from trainer.opinions.encoder import Encoder
texts = sys.argv[1:]
encoder = Encoder.fetch()
vectors = encoder.embed(texts)
restored = Encoder.restore(encoder.files().__getitem__)
alone = [bool((restored.embed([text])[0] == vector).all()) for text, vector in zip(texts, vectors)]
print(json.dumps([(vectors @ vectors[0]).tolist(), encoder.kinds.states_problem(vectors).tolist(), alone]))
"""
SAME_PROBLEM = ["They froze my account and gave no reason.", "Mein Konto wurde grundlos gesperrt.", "账户无故被冻结了"]
OTHER_PROBLEM = ["The monthly fee on my account has doubled."]
NO_PROBLEM = ["Opening my account was quick and easy.", "Absolutely terrible, never again."]


@pytest.mark.runners
def test_the_default_encoder_joins_one_problem_across_languages():
    """It downloads the encoder, which only a process with the user's own environment may."""
    command = [sys.executable, "-c", SCRIPT, *SAME_PROBLEM, *OTHER_PROBLEM, *NO_PROBLEM]
    output = subprocess.run(command, check=True, env=USERS_ENVIRONMENT | {"NO_GCE_CHECK": "true"}, capture_output=True)
    cosines, states_problem, is_same_alone = json.loads(output.stdout.splitlines()[-1])
    assert min(cosines[:3]) > max(cosines[3:]) + 0.1
    assert min(states_problem[:4]) > 0.5 > max(states_problem[4:])
    assert all(is_same_alone)
