// Scenes of three.js, rendered to a texture.
import * as TSL from "three/tsl";
import * as THREE from "three/webgpu";
import { numbers } from "./numbers.js";

const SIDE = 64;

// What it needs of a browser. It is never asked to draw on the canvas.
Object.assign(globalThis, { self: globalThis, requestAnimationFrame: () => 0, cancelAnimationFrame: () => {} });
const context = { configure() {}, unconfigure() {} };
const canvas = { width: SIDE, height: SIDE, style: {}, addEventListener() {}, getContext: () => context };
const renderer = new THREE.WebGPURenderer({ canvas: /** @type {HTMLCanvasElement} */ (/** @type {unknown} */ (canvas)) });
await renderer.init();
renderer.shadowMap.enabled = true;

/** @type {(low?: number, high?: number) => THREE.DataTexture} */
function texture(low = 0, high = 256) {
  const map = new THREE.DataTexture(Uint8Array.from(numbers([16, 16, 4], low, high)), 16, 16);
  return Object.assign(map, { magFilter: THREE.LinearFilter, minFilter: THREE.LinearMipmapLinearFilter, generateMipmaps: true, needsUpdate: true });
}

const knot = () => new THREE.TorusKnotGeometry(0.8, 0.3, 48, 8);
/** @type {(material: THREE.Material) => THREE.Mesh} */
const mesh = (material) => new THREE.Mesh(knot(), material);
const panorama = () => Object.assign(texture(), { mapping: THREE.EquirectangularReflectionMapping, image: { data: Uint8Array.from(numbers([128, 64, 4], 0, 256)), width: 128, height: 64 } });

/**
 * Renders an object over a floor, with a light of each kind.
 * @type {(object: THREE.Object3D, change?: (scene: THREE.Scene) => unknown, samples?: number) => Promise<ArrayLike<number>>}
 */
async function render(object, change = () => {}, samples = 0) {
  const floor = new THREE.Mesh(new THREE.BoxGeometry(9, 0.1, 9).translate(0, -1.5, 0), new THREE.MeshLambertMaterial());
  const lights = [new THREE.DirectionalLight(0xffeedd, 2), new THREE.PointLight(0x88aaff, 20), new THREE.SpotLight(0xff8888, 40)];
  for (const [index, light] of lights.entries()) {
    light.position.set(3 - 3 * index, 4, 2);
    light.shadow.mapSize.set(SIDE, SIDE);
  }
  const scene = new THREE.Scene().add(object, floor, ...lights, new THREE.HemisphereLight(0xffffff, 0x332211, 0.4));
  change(scene);
  const camera = new THREE.PerspectiveCamera(50, 1, 0.1, 20).translateZ(4);
  const target = new THREE.RenderTarget(SIDE, SIDE, { samples });
  renderer.setRenderTarget(target);
  renderer.render(scene, camera);
  return renderer.readRenderTargetPixelsAsync(target, 0, 0, SIDE, SIDE);
}

/** @type {(type: THREE.ShadowMapType) => Promise<ArrayLike<number>>} */
function shadows(type) {
  renderer.shadowMap.type = type;
  return render(mesh(new THREE.MeshPhongMaterial()), (scene) => {
    for (const child of scene.children) child.castShadow = child.receiveShadow = !(child instanceof THREE.HemisphereLight);
  });
}

function instances() {
  const many = new THREE.InstancedMesh(new THREE.BoxGeometry(0.4, 0.4, 0.4), new THREE.MeshStandardMaterial(), 20);
  const places = numbers([20, 3], -1.3, 1.3);
  for (let index = 0; index < many.count; index++) {
    many.setMatrixAt(index, new THREE.Matrix4().makeRotationY(index).setPosition(new THREE.Vector3().fromArray(places, 3 * index)));
    many.setColorAt(index, new THREE.Color().setHSL(index / 20, 1, 0.5));
  }
  return many;
}

function skinned() {
  const geometry = new THREE.CylinderGeometry(0.4, 0.4, 2, 8, 8);
  const heights = Array.from({ length: geometry.attributes.position.count }, (_, at) => geometry.attributes.position.getY(at) / 2 + 0.5);
  geometry.setAttribute("skinIndex", new THREE.Uint16BufferAttribute(heights.flatMap(() => [0, 1, 0, 0]), 4));
  geometry.setAttribute("skinWeight", new THREE.Float32BufferAttribute(heights.flatMap((y) => [1 - y, y, 0, 0]), 4));
  const [body, bones] = [new THREE.SkinnedMesh(geometry, new THREE.MeshPhongMaterial()), [new THREE.Bone(), new THREE.Bone()]];
  body.add(bones[0].add(bones[1])).bind(new THREE.Skeleton(bones));
  bones[1].rotation.z = 0.8;
  return body;
}

function morphed() {
  const geometry = knot();
  geometry.morphAttributes.position = [knot().scale(1.5, 0.5, 1).attributes.position];
  return Object.assign(new THREE.Mesh(geometry, new THREE.MeshNormalMaterial()), { morphTargetInfluences: [0.6] });
}

/** @type {(colorNode: THREE.NodeMaterial["colorNode"]) => Promise<ArrayLike<number>>} */
const painted = (colorNode) => render(mesh(Object.assign(new THREE.MeshBasicNodeMaterial(), { colorNode })));

/** @type {(mapping: THREE.ToneMapping) => Promise<ArrayLike<number>>} */
const toneMapped = (mapping) => painted(TSL.toneMapping(mapping, TSL.float(2), TSL.vec4(TSL.normalLocal.abs(), 1)));

async function computed() {
  const buffer = TSL.instancedArray(numbers([256, 4]), "vec4");
  const step = TSL.Fn(() => {
    const element = buffer.element(TSL.instanceIndex);
    TSL.Loop(5, () => void element.addAssign(element.yzwx.sin().mul(TSL.hash(TSL.instanceIndex))));
  });
  await renderer.computeAsync(step().compute(256));
  return new Float32Array(await renderer.getArrayBufferAsync(buffer.value));
}

/** @type {Record<string, () => Promise<ArrayLike<number>>>} */
export const cases = {
  basic: () => render(mesh(new THREE.MeshBasicMaterial({ map: texture() }))),
  phong: () => render(mesh(new THREE.MeshPhongMaterial({ bumpMap: texture(), shininess: 60 }))),
  toon: () => render(mesh(new THREE.MeshToonMaterial({ color: 0x44cc88 }))),
  matcap: () => render(mesh(new THREE.MeshMatcapMaterial({ matcap: texture() }))),
  flat: () => render(mesh(new THREE.MeshNormalMaterial({ flatShading: true, side: THREE.DoubleSide }))),
  standard: () => render(mesh(new THREE.MeshStandardMaterial({ map: texture(), normalMap: texture(110, 200), roughness: 0.4, metalness: 0.3 }))),
  physical: () => render(mesh(new THREE.MeshPhysicalMaterial({ clearcoat: 1, sheen: 1, sheenColor: 0xff00ff, iridescence: 1, anisotropy: 0.5, roughness: 0.5 }))),
  transmission: () => render(mesh(new THREE.MeshPhysicalMaterial({ transmission: 0.9, thickness: 0.5, roughness: 0.2 }))),
  environment: () => render(mesh(new THREE.MeshStandardMaterial({ metalness: 1, roughness: 0.3 })), (scene) => (scene.background = scene.environment = panorama())),
  alphaTest: () => render(mesh(new THREE.MeshLambertMaterial({ map: texture(), alphaTest: 0.5 }))),
  fog: () => render(mesh(new THREE.MeshLambertMaterial()), (scene) => (scene.fog = new THREE.FogExp2(0x8090a0, 0.2)), 4),
  shadows: () => shadows(THREE.PCFShadowMap),
  varianceShadows: () => shadows(THREE.VSMShadowMap),
  instances: () => render(instances()),
  skinned: () => render(skinned()),
  morphed: () => render(morphed()),
  points: () => render(new THREE.Points(knot(), new THREE.PointsMaterial({ color: 0xffff00 }))),
  lines: () => render(new THREE.Line(knot().toNonIndexed(), new THREE.LineDashedMaterial({ dashSize: 0.3, gapSize: 0.2 })).computeLineDistances()),
  sprite: () => render(new THREE.Sprite(new THREE.SpriteMaterial({ map: texture(), rotation: 0.4 }))),
  noise: () => painted(TSL.mx_fractal_noise_vec3(TSL.positionLocal.mul(2)).abs()),
  cells: () => painted(TSL.mx_worley_noise_vec3(TSL.positionLocal.mul(3))),
  filmic: () => toneMapped(THREE.ACESFilmicToneMapping),
  agx: () => toneMapped(THREE.AgXToneMapping),
  computed,
};
export const sample = ["standard", "shadows", "skinned", "computed"];

/** A pixel on an edge may fall to the other side of it. @type {(name: string) => import("./run.js").Tolerance} */
export const tolerance = (name) =>
  name === "computed" ? { relative: 1e-4, absolute: 1e-4, outliers: 0 } : { relative: 0, absolute: 1, outliers: 0.001 };
