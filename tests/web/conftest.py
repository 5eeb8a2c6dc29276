import pytest

from tests.support.page import (
    COLUMN_OPTIONS,
    ROWS,
    PageClient,
    write_table,
)


@pytest.fixture
def open_page(tmp_path):
    clients = []

    def open_page(*options, labelled_count=0, rows=ROWS, classes=None, columns=COLUMN_OPTIONS):
        if classes:
            (tmp_path / "classes.txt").write_text("\n".join(classes), "utf-8")
            options = [*options, "--classes", tmp_path / "classes.txt"]
        path = write_table(tmp_path, labelled_count, rows)
        clients.append(PageClient(path, "--features", "tfidf", *columns, *options))
        return clients[-1]

    yield open_page
    for client in clients:
        if client.state.worker:
            client.state.worker.run_task(client.state.close)
