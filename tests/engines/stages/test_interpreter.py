from engines.dest.model import Model
from engines.stages.setups import Setup
from engines.stages.sink.interpreter import Interpreter
from engines.stages.spec import SourceSpec
from engines.work.site import Site


def test_damaged_state_is_reported_and_deleted(caplog):
    source = SourceSpec("bench", "simulated")
    setup = Setup.of(Model.open("warehouse"), Site())
    interpreter = Interpreter(source, setup, {}, {"a": {"lasx": 1.0}})
    assert interpreter.monitor.unsaved() == {"a": None}
    assert "damaged" in caplog.text
