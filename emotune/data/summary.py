"""Describes how a table was read, so that the user can check the inferred choices."""

from emotune.data.row_reader import RowReader


def summarize_reader(reader: RowReader) -> str:
    table, schema = reader.table, reader.schema
    parts = [known_format.name] if (known_format := schema.corpus or schema.conversation_format) else []
    if table.sheet is not None:
        unread_sheets = ", ".join(map(repr, table.unread_sheets))
        parts.append(f"sheet {table.sheet!r}" + (f" (not read: {unread_sheets})" if unread_sheets else ""))
    if table.encoding and not table.encoding.lower().startswith("utf"):
        parts.append(f"read as {table.encoding}")
    if table.headerless_format == "numbered":
        parts.append("no header")
    if not table.row_count:
        parts.append("no rows")
    if skipped_rows := table.skipped_rows:
        row_range = (
            f"rows {skipped_rows[0]} to {skipped_rows[-1]}"
            if len(skipped_rows) > 1
            else f"row {skipped_rows[0]}"
        )
        parts.append(f"skipped {row_range} above the header")
    texts = " and ".join(map(repr, schema.fields))
    parts.append("one text a line" if table.headerless_format == "lines" else f"text from {texts}")
    if schema.label_column:
        parts.append(f"labels from {schema.label_column.name.strip()!r}")
    if rejections := schema.gold_labels.describe_rejections():
        parts.append(rejections)
    if schema.reply_column:
        parts.append(f"replies from {schema.reply_column.name.strip()!r}")
    speakers, order = schema.speakers, reader.order
    if speakers.is_conversational:
        ids = " and ".join(repr(column.name.strip()) for column in speakers.id_columns)
        parts.append(f"conversations from {ids}" if ids else "one conversation")
    if speakers.speaker_column:
        parts.append(f"speakers from {speakers.speaker_column.name.strip()!r}")
    if order and order.is_reordered:
        ties = " (where that is equal or blank, the file's order decides)" if order.has_ties else ""
        parts.append(f"turns put in order of {order.column_name!r}{ties}")
    elif reader.linkers:
        parts.append("turns taken as oldest first")
    if order and order.unparsed_count:
        parts.append(
            f"{order.unparsed_count:,} values of {order.column_name!r} are no number or time "
            "and give no order"
        )
    return ", ".join(parts)
