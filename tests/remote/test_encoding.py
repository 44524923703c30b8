import numpy as np

from tenfold.remote.shards import load
from tests.encoded_tables import STYLES, check_shards, cut_up, example


def test_workers_encode_a_table_as_one_process_does(client):
    edges = [0, 1, 150, 420, 600]
    cells, _ = example(600, STYLES["trees"])
    shards, sizes = load(client, cut_up(cells, edges), lambda table: [(table, len(table))])
    for index, style in enumerate(STYLES.values()):
        _, training = example(600, style, [0, 2, 3][index % 3], ["time", "group"][index % 2])
        _, encoded = check_shards(shards, sizes, cells, training)
        # Only the finished matrix is held, beside the tables.
        assert encoded.X.blocks._parent is shards
        assert encoded.X.blocks.map(len) == np.diff(edges).tolist()
