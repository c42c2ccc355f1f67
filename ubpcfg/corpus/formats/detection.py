"""Choosing the reader for a file, by its content and its suffix."""

from ubpcfg.corpus.files import InputFile
from ubpcfg.corpus.formats import chat, conllu, delimited, elan, text, unsupported, workbook
from ubpcfg.corpus.recording import Recording, Speakers
from ubpcfg.corpus.tabular.columns import ColumnMapping
from ubpcfg.corpus.tabular.recordings import TableReader
from ubpcfg.corpus.tabular.table import Table
from ubpcfg.corpus.text_utterances import TextUtteranceParser
from ubpcfg.errors import InputError

# In a directory, files of an earlier group are taken for the transcripts and those of a later one for metadata.
SUFFIX_GROUPS = (
    chat.SUFFIXES,
    elan.SUFFIXES,
    conllu.SUFFIXES,
    delimited.SUFFIXES,
    workbook.SUFFIXES,
    text.SUFFIXES,
    unsupported.TRANSCRIPT_SUFFIXES,
)


def read_recordings(
    file: InputFile, speakers: Speakers, mapping: ColumnMapping, parser: TextUtteranceParser
) -> list[Recording]:
    """Return the recordings in a file, or raise `InputError` with the name of its format if that is not supported."""

    def read_table(table: Table) -> list[Recording]:
        return TableReader(table, speakers, parser).list_recordings()

    if file.suffix in workbook.SUFFIXES:
        return [recording for table in workbook.read_workbook(file, mapping) for recording in read_table(table)]
    unsupported.check_binary_suffix(file.label, file.suffix)
    document = file.decode_text()
    if not document.text.strip():
        raise InputError(f"{file.label}: the file is empty")
    if chat.is_chat(document.text):
        return [chat.read_chat(document, speakers, parser.chat_parser)]
    if elan.is_elan(document.text) or file.suffix in elan.SUFFIXES:
        return read_table(elan.read_elan(document, mapping))
    if conllu.is_conllu(document.text) or file.suffix in conllu.SUFFIXES:
        return read_table(conllu.read_conllu(document, mapping))
    unsupported.check_text_format(file.label, file.suffix, document.text)
    if file.suffix in chat.SUFFIXES:
        return [chat.read_chat(document, speakers, parser.chat_parser)]
    if file.suffix in delimited.SUFFIXES or delimited.is_delimited_table(document.text, mapping):
        return read_table(delimited.read_delimited_table(document, mapping))
    return [text.read_text(document, parser)]
