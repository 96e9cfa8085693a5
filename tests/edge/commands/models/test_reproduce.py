"""Small data sets in the published formats, in which each action has a pose of its own."""

import numpy as np
import pytest

from edge.commands.models.reproduce import reproduce
from engines.dest.evaluation.published import BENCHMARKS, lara, mcfs, pku_mmd
from engines.errors import InputError
from tests.support.pipeline import edge, json_lines

LIMBS = ("collar", "elbow", "femur", "foot", "humerus", "tibia", "toe", "wrist", "wrist end")
LEFT, RIGHT = ([f"{side} {limb}" for limb in LIMBS] for side in "LR")
SEGMENTS = ["head", "head end", *LEFT, "lower back", *RIGHT, "root"]


def performance(seed, joints, values, frames=30):
    """Each frame's class, and (frames, joints, values) in which class k raises joint k + 2."""
    random = np.random.default_rng(seed)
    classes = random.permutation(3).repeat(frames)
    poses = random.normal(1, 0.01, (len(classes), joints, values))
    poses[np.arange(len(classes)), classes + 2] += 1
    return classes, poses


def write_lara(folder, subjects):
    header = [f"{name}_{kind}{axis}" for name in SEGMENTS for kind in "RT" for axis in "XYZ"]
    for subject in subjects:
        classes, poses = performance(subject, 22, 6, frames=8)
        stem = folder / f"S{subject:02}/L01_S{subject:02}_R01_A17_N01"
        stem.parent.mkdir()
        rows = np.c_[np.arange(24), np.zeros(24), 1000 * poses.reshape(24, -1)]
        for end, table, top in (
            ("norm_data", rows, ",".join(["sample", "label", *header])),
            ("labels", np.c_[classes, np.ones((24, 2))], "class,gait cycle,step"),
        ):
            np.savetxt(f"{stem}_{end}.csv", table, delimiter=",", header=top, comments="")


def write_pku_mmd(folder, subjects):
    (folder / "skeleton").mkdir()
    (folder / "Label_v2").mkdir()
    for subject in subjects:
        for view in "LMR":
            classes, poses = performance([subject, ord(view)], 25, 3)
            name = f"A01N{subject:02}-{view}.txt"
            np.savetxt(folder / "skeleton" / name, np.c_[poses.reshape(90, -1), np.zeros((90, 75))])
            spans = [(classes[i], i, i + 30, 2) for i in (0, 30, 60) if classes[i]]
            np.savetxt(folder / "Label_v2" / name, spans, "%d", ",")


def write_mcfs(folder):
    names = [f"n0{i}_p01" for i in range(5)]
    for part in ("features", "groundTruth", "splits"):
        (folder / part).mkdir()
    for i, name in enumerate(names):
        classes, poses = performance(i, 25, 3)
        np.save(folder / f"features/{name}.npy", 360 * poses)
        np.savetxt(
            folder / f"groundTruth/{name}.txt", np.take(["NONE", "Axel", "Spin"], classes), "%s"
        )
        for part, listed in (("test", [name]), ("train", names[:i] + names[i + 1 :])):
            np.savetxt(folder / f"splits/{part}.split{i + 1}.bundle", listed, "%s.txt")


def names(clips):
    return [clip.name for clip in clips]


@pytest.mark.parametrize(
    ("bones", "joints"), [(lara.BONES, 19), (pku_mmd.BONES, 25), (mcfs.BONES, 25)]
)
def test_each_skeleton_is_one_tree(bones, joints):
    ancestors = list(bones)
    for _ in bones:
        ancestors = [bones[joint] for joint in ancestors]
    assert (len(bones), len(set(ancestors))) == (joints, 1)


def test_lara_holds_out_four_subjects_and_is_read_at_50_hz_from_its_root(tmp_path):
    write_lara(tmp_path, [4, 5, 8, 9, 15])
    ((train, test),) = lara.read(tmp_path)
    assert [[name[4:7] for name in names(part)] for part in (train, test)] == [
        ["S04", "S09"],
        ["S05", "S08"],
    ]
    classes, poses = performance(4, 22, 6, frames=8)
    elbow, root = (poses[::4, SEGMENTS.index(name), 3:] for name in ("L elbow", "root"))
    inputs = train[0].inputs[:, list(lara.BONES).index("L_elbow")]
    np.testing.assert_allclose(inputs[:-1, 3:6], np.diff(elbow, axis=0), atol=1e-6)
    np.testing.assert_allclose(inputs[:, 9:], elbow - root, atol=1e-6)
    assert train[0].actions.tolist() == [("standing", "walking", "cart")[k] for k in classes[::4]]


def test_pku_mmd_holds_out_three_subjects_or_the_left_view(tmp_path):
    write_pku_mmd(tmp_path, [1, 7])
    ((train, test),) = pku_mmd.across_subjects(tmp_path)
    assert names(test) == ["A01N07-L", "A01N07-M", "A01N07-R"]
    assert names(pku_mmd.across_views(tmp_path)[0].test) == ["A01N01-L", "A01N07-L"]
    classes, poses = performance([1, ord("L")], 25, 3)
    assert train[0].actions.tolist() == list(map(str, classes))
    np.testing.assert_allclose(train[0].inputs[..., 3:6], poses - poses[:, :1], atol=1e-6)
    assert not train[0].inputs[..., 6:].any()


def test_mcfs_has_five_folds_of_joints_relative_to_the_hips(tmp_path):
    write_mcfs(tmp_path)
    splits = mcfs.read(tmp_path)
    assert [names(test) for _, test in splits] == [[f"n0{i}_p01"] for i in range(5)]
    poses = performance(0, 25, 3)[1][..., :2] * [360 / 1280, 360 / 720]
    np.testing.assert_allclose(splits[0].test[0].inputs, poses - poses[:, 8:9], atol=1e-6)


def test_one_command_learns_a_fold(tmp_path):
    write_mcfs(tmp_path)
    flags = ("--variant", "tcn", "--split", 1, "--epochs", 25, "--json")
    done = edge("reproduce", "mcfs-22", tmp_path, *flags)
    (row,) = json_lines(done.stdout)
    assert row["accuracy"] > 90
    assert "the paper has 271 recordings, not 5" in done.stderr


@pytest.mark.slow
def test_folds_are_averaged_and_an_ablation_can_run_on_one(tmp_path, capsys):
    write_mcfs(tmp_path)
    reproduce("mcfs-22", tmp_path, ["transformer"], epochs=1, as_json=True)
    *folds, mean, paper = json_lines(capsys.readouterr().out)
    assert (len(folds), paper["row"], paper["f1_50"]) == (5, "paper", 75.0)
    assert mean["accuracy"] == pytest.approx(np.mean([f["accuracy"] for f in folds]), abs=0.01)
    reproduce("mcfs-22", tmp_path, ["tcn+summation+no-sub-features"], split=2, epochs=1)
    _, row = capsys.readouterr().out.splitlines()
    assert row.startswith("tcn+summation+no-sub-features, split 2")


@pytest.mark.parametrize("name", BENCHMARKS)
def test_an_empty_folder_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"docs/datasets\.md"):
        reproduce(name, tmp_path)


@pytest.mark.parametrize(
    ("write", "name", "pattern"),
    [
        (lambda folder: write_lara(folder, [4, 5]), "lara", "S04/*norm_data.csv"),
        (lambda folder: write_lara(folder, [4, 5]), "lara", "S04/*labels.csv"),
        (lambda folder: write_pku_mmd(folder, [1, 2]), "pku-mmd-view", "skeleton/A01N01-L.txt"),
        (write_mcfs, "mcfs-130", "features/n01_p01.npy"),
        (write_mcfs, "mcfs-130", "groundTruth/n01_p01.txt"),
    ],
)
@pytest.mark.parametrize("kept", [0, 0.45])
def test_a_file_that_was_cut_off_is_named(tmp_path, write, name, pattern, kept):
    write(tmp_path)
    (path,) = tmp_path.glob(pattern)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name[:7]):
        reproduce(name, tmp_path)
