"""The named methods. Numbers are chapters and sections of Sutton and Barto (2018)."""

from dataclasses import replace

from secondhand.tabular.settings import MethodSettings

_N_STEP = MethodSettings(n_step=4)
_OFF_POLICY = replace(_N_STEP, off_policy=True)
_FORWARD = MethodSettings(view="forward", trace_decay=0.8)
_BACKWARD = MethodSettings(view="backward", trace_decay=0.8)

METHODS = {
    "n-step-td": replace(_N_STEP, state_values=True),  # 7.1
    "off-policy-td": replace(_OFF_POLICY, state_values=True, n_step=2),  # 7.3
    "control-variate-td": replace(  # 7.4
        _OFF_POLICY, state_values=True, correction="control-variate", n_step=2
    ),
    "forward-td-lambda": replace(_FORWARD, state_values=True),  # 12.1
    "td-lambda": replace(_BACKWARD, state_values=True, trace="accumulating"),  # 12.2
    "true-online-td": replace(_BACKWARD, state_values=True, trace="true-online"),  # 12.5
    "sarsa": MethodSettings(),  # 6.4
    "q-learning": MethodSettings(correction="watkins", off_policy=True),  # 6.5
    "expected-sarsa": MethodSettings(correction="expected-sarsa"),  # 6.6
    "n-step-sarsa": _N_STEP,  # 7.2
    "n-step-expected-sarsa": replace(_N_STEP, correction="expected-sarsa"),
    "off-policy-sarsa": replace(_OFF_POLICY, n_step=2),  # 7.3
    "per-decision-sarsa": replace(_OFF_POLICY, correction="per-decision", n_step=2),  # 7.4
    "control-variate-sarsa": replace(_OFF_POLICY, correction="control-variate", n_step=2),
    "tree-backup": replace(_OFF_POLICY, correction="tree-backup"),  # 7.5
    "q-sigma": replace(_OFF_POLICY, correction="q-sigma"),  # 7.6
    "retrace": replace(_BACKWARD, correction="retrace", off_policy=True),  # Munos et al. 2016
    "forward-sarsa-lambda": _FORWARD,  # 12.7
    "sarsa-lambda": _BACKWARD,
    "true-online-sarsa": replace(_BACKWARD, trace="true-online"),
    "q-lambda": replace(_BACKWARD, correction="watkins", off_policy=True),  # 12.10
    "peng-q-lambda": replace(_FORWARD, correction="peng", off_policy=True),
}
