"""What CSV files, workbooks, data frames, CoNLL-U and ELAN share: rows of utterances under named columns."""
