import numpy as np
import pytest

from engines.errors import InputError
from nodes.capture.mocap import natnet_packets
from nodes.capture.sources.natnet import NatNetSource
from nodes.capture.sources.qualisys import QualisysSource
from nodes.capture.sources.xsens import XsensSource
from tests.support.mocap.listening import Listening
from tests.support.mocap.motion import assert_same_limbs, express, simulated
from tests.support.mocap.servers import Motive, Mvn, Qtm
from tests.support.ports import HOST, free_port

FIRST, SECOND = simulated(seconds=4), simulated(seconds=4, seed=2)


def people(system):
    return {"Worker_1": express(FIRST.xyz, system), "Worker 2": express(SECOND.xyz, system)}


def assert_both_are_followed(listening, server, names=("Worker_1", "Worker 2")):
    poses = listening.play(server, FIRST.t, people=2)
    assert list(poses.person) == [*names] * len(FIRST.t)
    np.testing.assert_allclose(poses.t, FIRST.t.repeat(2))
    assert_same_limbs(poses.xyz[0::2], FIRST.xyz)
    assert_same_limbs(poses.xyz[1::2], SECOND.xyz)


@pytest.fixture
def natnet():
    source = NatNetSource(name="motive", port=free_port())
    return source.port, Listening(source)


@pytest.mark.parametrize("version", [(3, 0), (3, 1), (4, 0), (4, 1), (4, 2)])
@pytest.mark.parametrize(("multicast", "local"), [(False, False), (True, True)])
def test_natnet_follows_two_skeletons(natnet, version, multicast, local):
    port, listening = natnet
    with Motive(port, people("motive"), version, multicast, local) as motive, listening:
        listening.until(motive.ready.is_set)
        assert_both_are_followed(listening, motive)
    assert not listening.faults


@pytest.mark.slow
def test_natnet_explains_each_silence_and_follows_a_restart_with_other_settings(natnet):
    port, listening = natnet
    with listening:
        assert f"does not answer at {HOST}:{port}" in listening.why
        with Motive(port, {}, (3, 0)) as motive:
            listening.until(lambda: "turn streaming on" in listening.why)
            motive.send(0, 0)
            listening.until(lambda: "1 rigid bodies but no skeleton" in listening.why)
        with Motive(port, people("mixamo"), (4, 1), multicast=True, flags=0) as motive:
            listening.until(lambda: "multicast group 239.255.42.99" in listening.why)
            assert f"on the interface {HOST}" in listening.why
            assert_both_are_followed(listening, motive)


@pytest.mark.slow
def test_natnet_learns_of_a_new_skeleton_and_believes_a_lost_one(natnet):
    port, listening = natnet
    with Motive(port, {"A": express(FIRST.xyz, "motive")}) as motive, listening:
        listening.until(motive.ready.is_set)
        motive.add("B", express(SECOND.xyz, "motive"))
        listening.until(
            lambda: motive.send(0, 0) or any("B" in poses.person for poses in listening.poses)
        )
        motive.flags = 0
        motive.send(1, 1)
        listening.until(lambda: listening.poses[-1].t[-1] == 1)
    assert np.isnan(listening.poses[-1].xyz[-1]).all()


def test_natnet_counts_damaged_packets_and_goes_on(natnet):
    port, listening = natnet
    with Motive(port, people("motive")) as motive, listening:
        listening.until(motive.ready.is_set)
        for message, body in ((7, b"\xff" * 40), (5, b"\1\0\0\0\2\0\0\0"), (1, b"Motive")):
            motive.reply(message, body)
        assert_both_are_followed(listening, motive)
    assert len(listening.faults) == 3


def test_real_natnet_packets_parse_and_hold_no_skeleton(data, natnet):
    info, descriptions, frame = (
        (data / f"formats/natnet3-{name}.bin").read_bytes()[4:]
        for name in ("serverinfo", "modeldef", "mocapframe")
    )
    server = natnet_packets.read_server(info)
    assert server == natnet_packets.MotiveServer((3, 0), ("239.255.42.99", 1511))
    assert natnet_packets.read_rigs(descriptions, server) == {}
    assert natnet_packets.read_frame(frame, server).suffix.timestamp == pytest.approx(1356.1167)

    port, listening = natnet
    motive = Motive(port, {}, (3, 0))
    motive.descriptions = lambda: descriptions
    with motive, listening:
        listening.until(motive.ready.is_set)
        motive.reply(7, frame)
        listening.until(lambda: "1 rigid bodies but no skeleton" in listening.why)
    assert not listening.faults


@pytest.mark.slow
def test_qualisys_explains_each_silence_and_follows_two_skeletons_through_a_restart():
    port = free_port()
    with Listening(QualisysSource(name="qtm", port=port)) as listening:
        listening.until(lambda: f"no connection to QTM at {HOST}:{port}" in listening.why)
        with Qtm(port, {}) as qtm:
            listening.until(lambda: "no skeleton" in listening.why)
            qtm.people = people("qualisys")
            listening.until(lambda: qtm.ready.is_set() and "sends no frames" in listening.why)
            assert_both_are_followed(listening, qtm)
        with Qtm(port, people("bvh-joints")) as qtm:
            listening.until(qtm.ready.is_set)
            assert_both_are_followed(listening, qtm)


@pytest.mark.parametrize(("scale", "pieces"), [(1, 1), (100, 3)])
def test_xsens_follows_two_suits_in_either_unit_and_in_pieces(scale, pieces):
    source = XsensSource(name="mvn", port=free_port())
    with Listening(source) as listening, Mvn(source.port, people("xsens"), scale, pieces) as mvn:
        assert_both_are_followed(listening, mvn, names=("0", "1"))


def test_xsens_explains_each_silence_and_counts_damaged_datagrams():
    source = XsensSource(name="mvn", port=free_port())
    with Listening(source) as listening, Mvn(source.port, people("xsens")) as mvn:
        assert f"nothing reaches UDP {HOST}:{source.port}" in listening.why
        mvn.send(0, 0, kind=b"01")
        listening.until(lambda: "type '01' but no poses" in listening.why)
        for datagram in (b"hello", b"MXTP02" + b"\x17" * 30):
            mvn.socket.sendto(datagram, (HOST, source.port))
        assert_both_are_followed(listening, mvn, names=("0", "1"))
        assert len(listening.faults) == 2
        with pytest.raises(InputError, match="already in use"):
            source.check()


def test_xsens_listens_beyond_loopback_only_if_told_that_this_is_insecure():
    with pytest.raises(InputError, match="insecure: true"):
        XsensSource(name="mvn", interface="0.0.0.0").check()
