"""Tags: a corpus of them as one array, the one decoder, and the tokens that they stand on."""
