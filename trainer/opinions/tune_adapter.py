"""Tunes the shipped adapter on the written text, then fits the kind head and the catalogue on it.

python -m trainer.opinions.tune_adapter
"""

import argparse
from pathlib import Path

from trainer.opinions import catalogue, kinds, network
from trainer.opinions.adapter import lora
from trainer.opinions.adapter.training import Recipe, train_adapter
from trainer.opinions.adapter.written_text import read_written_text
from trainer.opinions.encoder import ADAPTER_FILE, DEFAULT, Encoder
from trainer.training import hub
from trainer.training.accelerator import default_device


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--output", type=Path, default=Path(__file__).parent / "adapter", help="the folder for the three files"
    )
    parser.add_argument("--steps", type=int, default=Recipe.steps)
    flags = parser.parse_args()

    fetched = hub.fetch(DEFAULT, "AutoModel", "--embedding")
    tokenizer = hub.plain_tokenizer(fetched.tokenizer_json)
    recipe = Recipe(steps=flags.steps)
    adapter = train_adapter(fetched.network.to(default_device()), tokenizer, read_written_text(), recipe)
    (flags.output / ADAPTER_FILE).write_bytes(adapter)

    fetched = hub.fetch(DEFAULT, "AutoModel", "--embedding")  # Afresh, as training left its hooks on the first.
    lora.merge(fetched.network, adapter)
    encoder = Encoder(DEFAULT, network.pack(fetched.network, fetched.tokenizer_json))
    (flags.output / kinds.FILE).write_bytes(encoder.fit_kind_head().to_bytes())
    (flags.output / catalogue.FILE).write_bytes(catalogue.Catalogue.fit(read_written_text(), encoder).to_bytes())


if __name__ == "__main__":
    main()
