"""Read the inputs of the tagger: text, documents, tables and corpus formats."""
