"""The model, in metres and seconds. The towel starts near the origin; the camera faces +y."""

import numpy as np

POINTS = 9  # along each side
SIDE = 0.28
THICKNESS = 0.006
MASS = 0.05
TIMESTEP = 0.01
DRAG = 100  # on each of the gripper's axes, so that its motors set a speed

ON_TABLE = 'pos="0 -0.38 0.72" xyaxes="1 0 0 0 0.875 0.485" fovy="38"'
ON_HANGER = 'pos="0 -0.45 0.8" xyaxes="1 0 0 0 0.825 0.565" fovy="46"'

TAPE = """
<geom type="box" size="0.012 0.25 0.0005" rgba="0.9 0.1 0.1 1"/>"""

HANGER = """
<geom type="cylinder" fromto="-0.22 0 0 0.22 0 0" size="0.02" material="wood" conaffinity="3"
      priority="1" friction="0.6"/>
<geom type="box" pos="-0.22 0 -0.2" size="0.008 0.008 0.2" material="wood"/>
<geom type="box" pos="0.22 0 -0.2" size="0.008 0.008 0.2" material="wood"/>"""

# MuJoCo keeps 50 contacts between a flex and a geom, so a third of the towel would sink into the
# table. Each vertex has a hidden bead to rest on instead.
VERTEX = f"""
<body name="{{name}}" pos="{{position}}">
  <joint class="vertex" axis="1 0 0"/>
  <joint class="vertex" axis="0 1 0"/>
  <joint class="vertex" axis="0 0 1"/>
  <geom size="{THICKNESS / 2}" mass="{MASS / POINTS**2}" contype="4" group="5"/>
</body>"""


def model_xml(fixture: str, camera: str) -> str:
    """`fixture` is the geoms of what the towel is aimed at."""
    along = np.linspace(0, 1, POINTS)
    grid = np.stack(np.meshgrid(along, along, indexing="ij"), axis=-1).reshape(-1, 2)
    points = np.pad(SIDE * (grid - 0.5), ((0, 0), (0, 1)))
    names = [f"vertex{index}" for index in range(POINTS**2)]
    vertices = (
        VERTEX.format(name=name, position=_listed(point))
        for name, point in zip(names, points, strict=True)
    )
    pinches = (
        f'<connect body1="{name}" body2="gripper" anchor="0 0 0" active="false"/>' for name in names
    )
    return f"""
<mujoco model="towel">
  <!-- With softer friction, a hung towel creeps off its bar. -->
  <option timestep="{TIMESTEP}" solver="CG" iterations="40" tolerance="1e-5" jacobian="sparse"
          cone="elliptic" impratio="15">
    <!-- With it, the forces of a solve that stopped early make the towel shiver. -->
    <flag eulerdamp="disable"/>
  </option>
  <statistic center="0 0 0.1" extent="1"/>
  <visual>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <map znear="0.05" zfar="5"/>
  </visual>
  <asset>
    <texture name="weave" type="2d" builtin="checker" width="64" height="64"
             rgb1="0.15 0.4 0.85" rgb2="0.24 0.5 0.92"/>
    <material name="weave" texture="weave" texrepeat="4 4" specular="0"/>
    <material name="wood" rgba="0.45 0.25 0.1 1"/>
    <material name="steel" rgba="0.25 0.25 0.25 1"/>
  </asset>
  <default>
    <geom contype="0" conaffinity="0"/>
    <default class="gripper"><geom type="box" material="steel" contype="2"/></default>
    <default class="axis"><joint type="slide" damping="{DRAG}"/></default>
    <default class="vertex"><joint type="slide" damping="0.004"/></default>
    <default class="finger"><joint type="slide" damping="3" armature="0.05"/></default>
  </default>
  <worldbody>
    <light directional="true" dir="0.3 0.4 -1" diffuse="0.5 0.5 0.5" specular="0 0 0"/>
    <camera name="front" {camera}/>
    <geom name="table" type="plane" size="2 2 2" rgba="0.8 0.72 0.58 1" conaffinity="4"/>
    <body name="fixture" mocap="true">{fixture}</body>
    <body name="gripper" childclass="gripper" gravcomp="1">
      <inertial pos="0 0 0" mass="1.5" diaginertia="0.01 0.01 0.01"/>
      <joint name="x" class="axis" axis="1 0 0"/>
      <joint name="y" class="axis" axis="0 1 0"/>
      <joint name="z" class="axis" axis="0 0 1"/>
      <geom pos="0 0 0.068" size="0.028 0.012 0.008"/>
      <geom pos="0 0 0.1" size="0.009 0.009 0.03"/>
      <body gravcomp="1">
        <joint name="left" class="finger" axis="-1 0 0"/>
        <geom pos="-0.005 0 0.028" size="0.004 0.008 0.032"/>
      </body>
      <body gravcomp="1">
        <joint name="right" class="finger" axis="1 0 0"/>
        <geom pos="0.005 0 0.028" size="0.004 0.008 0.032"/>
      </body>
    </body>
    {"".join(vertices)}
  </worldbody>
  <deformable>
    <flex name="towel" dim="2" radius="{THICKNESS / 2}" material="weave" body="{" ".join(names)}"
          texcoord="{_listed(grid)}" element="{_listed(_triangles())}">
      <contact selfcollide="bvh" contype="1" conaffinity="1" friction="0.4"/>
      <edge damping="0.005"/>
      <elasticity young="4e4" poisson="0" thickness="0.004" elastic2d="bend"/>
    </flex>
  </deformable>
  <equality>{"".join(pinches)}<flex flex="towel"/></equality>
  <actuator>
    <motor joint="x" gear="{DRAG}"/>
    <motor joint="y" gear="{DRAG}"/>
    <motor joint="z" gear="{DRAG}"/>
    <position joint="left" kp="100"/>
    <position joint="right" kp="100"/>
  </actuator>
</mujoco>"""


def _triangles() -> np.ndarray:
    """Squares are cut on alternate diagonals, so that the towel folds alike every way."""
    triangles = []
    for row, column in np.ndindex(POINTS - 1, POINTS - 1):
        first = row * POINTS + column
        square = np.roll([first, first + POINTS, first + POINTS + 1, first + 1], (row + column) % 2)
        triangles += [square[[0, 1, 2]], square[[0, 2, 3]]]
    return np.array(triangles)


def _listed(array: np.ndarray) -> str:
    return " ".join(f"{value:g}" for value in array.ravel())
