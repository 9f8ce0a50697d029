// Loads a .vrm or a .glb and moves it. Facewire's axes are glTF's, so no sign needs changing.
import { VRMUtils } from "@pixiv/three-vrm";
import { Box3, Euler, Group, MathUtils, Quaternion, Vector3 } from "three";
import { loadModel } from "./load.js";
import { isBoneOf, weightCalled, WEIGHTS } from "./names.js";

const NECK_SHARE = 0.35;
const ARM_DROP = MathUtils.degToRad(72);
const VRM_GAZE_GAIN = 2.5; // a VRM's eyes reach their limit at 90°, and a person's near 35°

/**
 * Return `{ object, centre, size, apply, findings, frozen }`: what to draw, where its head is and how tall, how to move
 * it, what was found in it, and whether its face cannot move at all.
 */
export async function loadRig(url) {
  const { scene, userData } = await loadModel(url);
  const { vrm } = userData;
  const object = new Group().add(scene);
  if (vrm) VRMUtils.rotateVRM0(vrm);
  object.traverse((node) => (node.frustumCulled = false));
  object.updateMatrixWorld(true);

  const bone = (name) => (vrm ? vrm.humanoid.getNormalizedBoneNode(name) : findBone(scene, name));
  const bounds = new Box3().setFromObject(scene, true);
  const [neck, head] = [bone("neck"), bone("head")];
  const centre = head ? head.getWorldPosition(new Vector3()) : bounds.getCenter(new Vector3());
  const crown = head && crownOf(scene, vrm?.humanoid.getRawBoneNode("head") ?? head);
  const size = 2 * ((crown ?? bounds.max.y) - centre.y);
  if (head) centre.y += size / 10;

  const joints = [];
  if (head && neck) joints.push(joint(neck, NECK_SHARE), joint(head, 1 - NECK_SHARE));
  else joints.push(joint(head ?? pivotAround(scene, centre.clone().setY(centre.y - size / 4)), 1));
  if (vrm) {
    joint(bone("leftUpperArm"), 1)(new Quaternion().setFromEuler(new Euler(0, 0, -ARM_DROP)));
    joint(bone("rightUpperArm"), 1)(new Quaternion().setFromEuler(new Euler(0, 0, ARM_DROP)));
    // Hair and tails must start from this pose, or they are flung after the half turn of a VRM 0.
    vrm.humanoid.update();
    object.updateMatrixWorld(true);
    vrm.springBoneManager?.reset();
  }
  const { express, driven, byPresets } = vrm ? vrmFace(vrm) : morphFace(scene);
  const frozen = !(driven.length || byPresets);
  const findings = [
    `Found ${new Set(driven).size} of the ${WEIGHTS.length} ARKit expressions.`,
    byPresets ? "Its VRM vowels and blinks are used instead." : "",
    frozen ? "The face cannot move: give it shape keys with names such as jawOpen and eyeBlinkLeft." : "",
    head ? "" : "It has no head bone, so all of it turns.",
  ]
    .filter(Boolean)
    .join(" ");

  function apply({ pose, gaze, weights, visemes }, seconds) {
    const turn = new Quaternion().setFromEuler(
      new Euler(...[pose.pitch, pose.yaw, pose.roll].map(MathUtils.degToRad), "YXZ"),
    );
    for (const rotate of joints) rotate(turn);
    object.position.set(pose.x, pose.y, pose.z).multiplyScalar(2 * size);
    express(weights, visemes, gaze);
    vrm?.update(seconds);
  }
  return { object, centre, size, apply, findings, frozen };
}

function findBone(scene, name) {
  return scene.getObjectsByProperty("isBone", true).find((node) => isBoneOf(name, node.name));
}

/** Return the height of the highest point that moves with `head`, if any does. A tail or a wing may reach higher. */
function crownOf(scene, head) {
  const carried = new Set();
  head.traverse((node) => carried.add(node));
  const point = new Vector3();
  let crown;
  for (const mesh of scene.getObjectsByProperty("isMesh", true)) {
    const { position, skinIndex } = mesh.geometry.attributes;
    for (let index = 0; index < position.count; index++) {
      if (!carried.has(mesh.isSkinnedMesh ? mesh.skeleton.bones[skinIndex.getX(index)] : mesh)) continue;
      const { y } = mesh.getVertexPosition(index, point).applyMatrix4(mesh.matrixWorld);
      crown = Math.max(crown ?? y, y);
    }
  }
  return crown;
}

function pivotAround(scene, point) {
  const pivot = new Group();
  pivot.position.copy(point);
  scene.parent.add(pivot);
  return pivot.attach(scene);
}

/** Return a function that gives `node` its share of a turn in the world's axes, however the rig's own axes lie. */
function joint(node, share) {
  const parent = node.parent.getWorldQuaternion(new Quaternion());
  const rest = node.getWorldQuaternion(new Quaternion());
  const fromWorld = parent.invert();
  return (turn) => node.quaternion.identity().slerp(turn, share).multiply(rest).premultiply(fromWorld);
}

function morphFace(scene) {
  const targets = [];
  scene.traverse((mesh) => {
    for (const [name, index] of Object.entries(mesh.morphTargetDictionary ?? {}))
      if (weightCalled(name)) targets.push([weightCalled(name), mesh, index]);
  });
  function express(weights) {
    for (const [weight, mesh, index] of targets) mesh.morphTargetInfluences[index] = weights[weight] ?? 0;
  }
  return { express, driven: targets.map(([weight]) => weight) };
}

/** A "perfect sync" avatar gets the weights as they are, and any other its presets. Both at once would add up. */
function vrmFace({ expressionManager, lookAt }) {
  const clips = Object.keys(expressionManager?.customExpressionMap ?? {})
    .map((name) => [name, weightCalled(name)])
    .filter(([, weight]) => weight);
  const driven = clips.map(([, weight]) => weight);
  const hasPresets = ["aa", "blinkLeft"].some((name) => expressionManager?.getExpression(name));
  const byPresets = hasPresets && !(driven.includes("jawOpen") && driven.includes("eyeBlinkLeft"));
  const eyesByWeight = !byPresets && driven.includes("eyeLookInLeft");
  function express(weights, visemes, gaze) {
    const values = byPresets ? presets(weights, visemes) : clips.map(([name, weight]) => [name, weights[weight] ?? 0]);
    for (const [name, value] of values) expressionManager.setValue(name, value);
    if (lookAt && !eyesByWeight)
      Object.assign(lookAt, { yaw: VRM_GAZE_GAIN * gaze.yaw, pitch: VRM_GAZE_GAIN * gaze.pitch });
  }
  return { express, driven, byPresets };
}

function presets({ eyeBlinkLeft = 0, eyeBlinkRight = 0 }, visemes) {
  const shut = (blink) => MathUtils.clamp(MathUtils.inverseLerp(0.1, 0.7, blink), 0, 1);
  return Object.entries({ ...visemes, blinkLeft: shut(eyeBlinkLeft), blinkRight: shut(eyeBlinkRight) });
}
