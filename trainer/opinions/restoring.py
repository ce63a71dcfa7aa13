"""A stored embedder, of either sort."""

from trainer.opinions.arrays import ReadFile
from trainer.opinions.embedder import Embedder, read_description
from trainer.opinions.student import Student


def restore_embedder(read: ReadFile) -> Embedder:
    _, is_student = read_description(read)
    if is_student:
        return Student.restore(read)
    from trainer.opinions.encoder import Encoder  # It imports torch, which a student's workers lack.

    return Encoder.restore(read)
