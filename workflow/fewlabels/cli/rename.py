"""`fewlabels rename`: rename a class, merge it into another, or undo the last rename."""

from argparse import Namespace
from collections import Counter

from fewlabels.base.errors import UserError
from fewlabels.cli.common import open_job, print_lines
from fewlabels.labelling.status import format_class_counts


def main(arguments: Namespace) -> None:
    if arguments.undo and arguments.old is not None:
        raise UserError(f'--undo takes no class name, but "{arguments.old}" was given.')
    job = open_job(arguments, needs_labels=True)
    old_class_count = len(job.queries.get_class_names())
    if arguments.undo:
        undone = job.editor.undo_rename(arguments.by)
        print(f'Took back the renaming of "{undone.old_name}" to "{undone.label}".')
    elif action := job.editor.rename_class(arguments.old, arguments.new, arguments.by):
        if len(job.queries.get_class_names()) < old_class_count:
            summary = f'Merged "{action.old_name}" into "{action.label}"'
        else:
            summary = f'Renamed "{action.old_name}" to "{action.label}"'
        print(f"{summary}. Your files stay as they are; --undo takes it back.")
    else:
        print(f'That class is already called "{arguments.new}".')
    counts = Counter(job.queries.get_label_counts())
    names = sorted(job.queries.get_class_names(), key=lambda name: (-counts[name], name))
    print_lines(
        *job.queries.describe_unused_labels(),
        f"Classes: {format_class_counts({name: counts[name] for name in names})}.",
    )
