import pyarrow as pa
import pytest
import torch

from benchmarks.labelled_sentences import Labelled
from pipelines.scoring import Predictor
from trainer.fitting import train
from trainer.settings import Settings
from trainer.tone.clauses import Clauses

PRAISE, FAULTS = ["lovely", "prima"], ["grim", "mies"]


@pytest.fixture(scope="session")
def tiny_classifier(tmp_path_factory):
    return write_tiny_classifier(tmp_path_factory.mktemp("classifier"))


def write_tiny_classifier(folder):
    """A one-layer BERT, taught four words. Its labels are listed in the wrong order."""
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *PRAISE, *FAULTS]
    BertTokenizer(vocab={word: number for number, word in enumerate([*words, "[MASK]"])}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=9, max_position_embeddings=34, id2label={0: "POSITIVE", 1: "NEGATIVE"}, **sizes)
    network = BertForSequenceClassification(config).eval()
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(150):
        length = int(torch.randint(3, 33, ()))
        ids, word = torch.ones(32, length, dtype=torch.int64), torch.randint(4, 8, (32,))
        ids[torch.arange(32), torch.randint(1, length - 1, (32,))], ids[:, 0], ids[:, -1] = word, 2, 3
        optimizer.zero_grad()
        network(ids, labels=(word > 5).long()).loss.backward()
        optimizer.step()
    network.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def trained_on(preprocess, tmp_path_factory):
    """From rows, or a dataset, to the path of a quick default model."""

    def run(source, *flags, **settings):
        data = source if isinstance(source, str) else preprocess(source, "--aspects", "hotel", *flags).path
        folder = str(tmp_path_factory.mktemp("tone") / "model")
        train(data, folder, Settings(**{"text_models": ("ridge",), "device": "cpu"} | settings))
        return folder

    return run


def clauses_of(*reviews):
    """Each is a language and its sentences."""
    rows = [{"language": code, "sentences": sentences} for code, *sentences in reviews]
    schema = pa.schema({"language": pa.string(), "sentences": pa.list_(pa.string())})
    return Clauses.of(pa.Table.from_pylist(rows, schema), ["en"])


def labelled_figures(model, corpora, domain, language="en"):
    """How well a ToneModel agrees with people, on the tuning half of a domain's labelled sentences."""
    labelled = Labelled.read(corpora, domain, language, tuning=True).with_tone()
    clauses = clauses_of(*((language, text) for text in labelled.texts))
    return labelled.figures(model.of(clauses), clauses.reviews)


def tones(model, *texts):
    return [row["tone"] for row in Predictor.load(model).sentences([{"text": text} for text in texts])]
