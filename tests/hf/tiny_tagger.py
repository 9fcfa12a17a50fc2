"""A real BERT checkpoint whose weights are set so that it tags each word from a small lexicon."""

LABELS = ["O", "B-PER", "B-LOC", "I-LOC"]
LEXICON = {"Anna": "B-PER", "Zor": "B-PER", "Oslo": "B-LOC", "Port": "B-LOC", "Alba": "I-LOC"}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "met", "in", "left", ".", "##blatt", *LEXICON]


def save_tagger(folder, lexicon=LEXICON, labels=LABELS):
    import torch
    from transformers import BertConfig, BertForTokenClassification, BertTokenizerFast

    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    BertTokenizerFast.from_pretrained(folder, do_lower_case=False, model_max_length=16).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(WORDS),
        hidden_size=len(LABELS),
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=4,
        max_position_embeddings=16,
        id2label=dict(enumerate(labels)),
    )
    model = BertForTokenClassification(config).requires_grad_(False)
    for name, weights in model.named_parameters():
        weights.fill_("LayerNorm.weight" in name)
    # The layer adds nothing to its input, so a word's embedding is its logits.
    tags = [LABELS.index(lexicon.get(word, "O")) for word in WORDS]
    model.bert.embeddings.word_embeddings.weight.copy_(torch.eye(len(LABELS))[tags])
    model.classifier.weight.copy_(torch.eye(len(LABELS)))
    model.save_pretrained(folder)
    return folder
