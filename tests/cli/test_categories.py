import numpy as np


def test_new_words_are_predicted_and_codes_for_words_are_refused(shell):
    shell.write("rows.csv", shop=["North", "South"] * 20, y=np.arange(40) % 2 * 1.5)
    shell.fit("rows.csv --target y")
    shell.write("new.csv", shop=["Harbour", "Airport"] * 9)
    assert len(set(shell.ok("predict m.mgbdt new.csv").column("prediction"))) == 1
    for codes in ([1], [0, 1] * 9):
        shell.write("codes.csv", shop=codes)
        shell.fails("predict m.mgbdt codes.csv", "'shop' had words")
