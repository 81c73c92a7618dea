"""From settings and a simulator's spec to a policy and its learner."""

import ctypes
import platform
from dataclasses import replace
from importlib import import_module

import torch
from threadpoolctl import threadpool_limits
from torch import nn

from bridge.records import Spec
from marl.agent import Agent
from marl.autoregressive import AttentionHead, AutoregressivePolicy
from marl.batch import HEADER_SIZE
from marl.critics import CentralCritic, KHopCritic
from marl.episodes import record_type
from marl.independent import IndependentAgents, IndependentHeads
from marl.intrinsic import ActionModel
from marl.learner import Learner
from marl.parts import build_part
from marl.policies import GreedyPolicy, SamplingPolicy, ScriptedPolicy
from marl.policy_learner import PolicyLearner
from marl.settings import (
    KHopSettings,
    LearnerSettings,
    NetworkSettings,
    PolicySettings,
    ScriptedSettings,
    ValueSettings,
)
from marl.shapes import Shapes
from marl.streams import Stream, seeded_torch, stream
from marl.timer import TIMER_SIZE
from marl.value_learner import ValueLearner
from scenarios.errors import InputError
from scenarios.games import baselines

_MALLOC_BYTES = {-1: 256 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD


def prepare_torch(device: str) -> torch.device:
    """One thread: these networks are too small to gain from more, and runs side by side must not fight for cores."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: this torch finds no CUDA device; use --device cpu")
    torch.set_num_threads(1)
    import_module("scipy.linalg.cython_blas")  # the compiled loop's BLAS, which must be loaded to be limited
    threadpool_limits(1)
    if platform.libc_ver()[0] == "glibc":  # which would hand each update's memory back, and fault it in again
        for option, size in _MALLOC_BYTES.items():
            ctypes.CDLL(None).mallopt(option, size)
    return torch.device(device)


def build_learner(settings: LearnerSettings, spec: Spec, seed: int, device: torch.device) -> Learner:
    learner: Learner
    with seeded_torch(stream(seed, Stream.WEIGHTS)):
        if isinstance(settings, ValueSettings):
            learner = _value_learner(settings, spec, device)
        elif isinstance(settings, PolicySettings):
            learner = _policy_learner(settings, spec, device)
        else:
            assert isinstance(settings, ScriptedSettings)
            learner = Learner(_scripted_policy(settings, spec), record_type(spec), spec.field_m, device)
    learner.policy.eval()  # whatever acts does so without a plug-in's dropout
    return learner.to(device)


def _shapes(settings: NetworkSettings, spec: Spec) -> Shapes:
    message = max(spec.payload_bytes, 1)
    observation, state = (size + TIMER_SIZE * settings.timer for size in (spec.observation_size, spec.state_size))
    return Shapes(spec.agents, spec.moves, observation, state, settings.width, message, HEADER_SIZE)


def _agent(settings: NetworkSettings, spec: Spec, shapes: Shapes) -> Agent:
    encoder = None if settings.encoder == "none" else build_part(settings, "encoder", shapes)
    content = settings.content and spec.payload_bytes > 0
    return Agent(shapes, encoder, agent_id=settings.agent_id, content=content, headers=settings.headers)


def _sending(settings: NetworkSettings) -> dict[str, bool]:
    talks = settings.encoder != "none" or (isinstance(settings, KHopSettings) and settings.hops_on == "graph")
    return {"talks": talks, "learns_send": settings.encoder != "none" and settings.send == "learned"}


def _outputs(settings: NetworkSettings, spec: Spec) -> int:
    return spec.moves + 2 * _sending(settings)["learns_send"]


@torch.no_grad()
def _start_level(head: nn.Module, outputs: int) -> None:
    """Give all actions about the same score, so that the first differences between them are learned ones."""
    for layer in head.modules():
        if isinstance(layer, nn.Linear) and layer.out_features == outputs:
            layer.weight *= 0.1
            layer.bias.zero_()


def _value_learner(settings: ValueSettings, spec: Spec, device: torch.device) -> ValueLearner:
    if settings.batch_episodes > settings.buffer_episodes:  # either may be a default, which depends on the game
        expected = f"expected at least batch_episodes ({settings.batch_episodes})"
        raise settings.document.error("learner.buffer_episodes", expected)
    shapes, outputs = _shapes(settings, spec), _outputs(settings, spec)
    policy = GreedyPolicy(_agent(settings, spec, shapes), nn.Linear(shapes.hidden, outputs), **_sending(settings))
    _start_level(policy.head, outputs)
    seen = replace(shapes, state=shapes.hidden) if settings.mixer_input == "hidden" else shapes
    mixer = build_part(settings, "mixer", seen)
    model = ActionModel(shapes, outputs, settings.agent_id) if settings.intrinsic else None
    return ValueLearner(policy, mixer, model, settings, record_type(spec, settings), spec.field_m, device)


def _policy_learner(settings: PolicySettings, spec: Spec, device: torch.device) -> PolicyLearner:
    shapes, outputs, sending = _shapes(settings, spec), _outputs(settings, spec), _sending(settings)
    policy: SamplingPolicy
    if not settings.shared:
        policy = SamplingPolicy(IndependentAgents(shapes), IndependentHeads(shapes, outputs), **sending)
    elif settings.autoregressive:
        head = AttentionHead(shapes, outputs, settings.agent_id)
        policy = AutoregressivePolicy(_agent(settings, spec, shapes), head, **sending)
        policy.random_order = settings.random_order
    else:
        policy = SamplingPolicy(_agent(settings, spec, shapes), nn.Linear(shapes.hidden, outputs), **sending)
    _start_level(policy.head, outputs)
    critic = _critic(settings, spec, shapes)
    return PolicyLearner(policy, critic, settings, record_type(spec, settings), spec.field_m, device)


def _critic(settings: PolicySettings, spec: Spec, shapes: Shapes) -> CentralCritic | KHopCritic:
    if not isinstance(settings, KHopSettings):
        return CentralCritic(shapes)
    if settings.hops_on == "mesh" and not spec.mesh and spec.agents > 1:
        raise settings.document.error("learner.hops_on", "this game has no mesh; expected `graph`")
    return KHopCritic(shapes, settings.hops, spec.mesh if settings.hops_on == "mesh" else None)


def _scripted_policy(settings: ScriptedSettings, spec: Spec) -> ScriptedPolicy:
    if settings.rule == "random":
        return ScriptedPolicy(None)
    if spec.scenario["game"]["kind"] != "traffic_grid":
        raise InputError(f"{settings.rule} plays only traffic_grid")
    return ScriptedPolicy(getattr(baselines, settings.rule))
