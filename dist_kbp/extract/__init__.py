"""From a document to its evidence: the model's output, resolved and normalised within the document."""
