// A shader graph, compiled by Trommel for WebGPU.
//
//   const graph = await load({ width: 640, height: 360 });   // also { device }, to use your own
//   graph.setInput("radius", 4);
//   graph.write("source", imageData);                        // or { width, height, data } with a value for each element
//   await graph.frame({ time: 0.5 });
//   graph.present(canvas);
//   const { width, height, data } = await graph.read("picture");
//
// There are also setViewport(width, height), result(), texture(id) and device. Await each frame before the next call.

/* global plan, entry */


const HOST = 0, BOTH = 1, DEVICE = 2;
const STATE = 1, FIRST_RESOURCE = 2;
const PARAMETER_WORDS = 1 << 16, PARAMETER_ALIGNMENT = 64, MOST_REPORTS = 256;

const oneFloat = new Float32Array(1), oneWord = new Uint32Array(oneFloat.buffer);
const bitsOf = (value) => ((oneFloat[0] = value), oneWord[0]);
const floatOf = (word) => ((oneWord[0] = word), oneFloat[0]);
// eslint-disable-next-line no-unused-vars -- only the entry calls it
const roundToEven = (value) => (Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value));
const roundUp = (value, step) => Math.ceil(value / step) * step;

function encode(type, value) {
  if (type.members) return type.members.flatMap(([name, member]) => encode(member, value?.[name]));
  if (type.element) {
    if (value !== undefined && value.length !== type.length) throw new Error(`expected ${type.length} items`);
    return Array.from({ length: type.length }, (_, place) => encode(type.element, value?.[place])).flat();
  }
  return [type === "float" ? bitsOf(value ?? 0) : type === "bool" ? Number(Boolean(value)) : value >>> 0];
}

function decode(type, words) {
  if (type.members) return Object.fromEntries(type.members.map(([name, member]) => [name, decode(member, words)]));
  if (type.element) return Array.from({ length: type.length }, () => decode(type.element, words));
  const word = words.next().value;
  return type === "float" ? floatOf(word) : type === "bool" ? word !== 0 : word | 0;
}

// The channels of a texel, and the value that stands for 1.
function channels({ format }, words) {
  const kind = format === "rgba8unorm" ? Uint8ClampedArray : format === "rgba16float" ? Float16Array : Float32Array;
  return [new kind(words.buffer, words.byteOffset, words.byteLength / kind.BYTES_PER_ELEMENT), format === "rgba8unorm" ? 255 : 1];
}

class Runtime {
  constructor(device, viewport) {
    Object.assign(this, { device, viewport, residents: [], declaredSizes: [], groups: [], encoder: null, used: 0 });
    this.store = [null, new Uint32Array(plan.state.length + plan.resources.length * plan.facts.each)];
    this.store[STATE].set(plan.state);
    this.parameters = new Uint32Array(PARAMETER_WORDS);
    this.parameterBuffer = device.createBuffer({ size: 4 * PARAMETER_WORDS, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
  }

  async compile() {
    const { device } = this;
    this.layouts = plan.passes.map(({ stage, bindings }) => {
      const own = bindings.flatMap(({ layout }) => (layout.texture?.sampleType === "float" ? [layout, { sampler: {} }] : [layout]));
      const all = [{ buffer: { hasDynamicOffset: true } }, ...own];
      return device.createBindGroupLayout({ entries: all.map((it, binding) => ({ ...it, binding, visibility: GPUShaderStage[stage] })) });
    });
    const modules = plan.passes.map(({ code }) => ({ module: device.createShaderModule({ code }) }));
    const layout = (passes) => device.createPipelineLayout({ bindGroupLayouts: passes.map((pass) => this.layouts[pass]) });
    const compute = ({ stage }, pass) => stage === "COMPUTE" && device.createComputePipelineAsync({ layout: layout([pass]), compute: modules[pass] });
    const render = ({ passes, target, pipeline: { blend, primitive, depth } }) =>
      device.createRenderPipelineAsync({
        layout: layout(passes),
        vertex: modules[passes[0]],
        fragment: { ...modules[passes[1]], targets: [{ format: plan.resources[target].format, blend: blend ?? undefined }] },
        primitive,
        depthStencil: depth ? { format: "depth32float", ...depth } : undefined,
      });
    this.computePipelines = await Promise.all(plan.passes.map(compute));
    this.renderPipelines = await Promise.all(plan.draws.map((draw) => draw && render(draw)));
  }

  fact(place, name) {
    return this.store[STATE][plan.state.length + place * plan.facts.each + plan.facts[name]];
  }

  setFacts(place, facts) {
    for (const name in facts) this.store[STATE][plan.state.length + place * plan.facts.each + plan.facts[name]] = facts[name];
  }

  size(place) {
    return [this.fact(place, "width"), this.fact(place, "height")];
  }

  declaredSize(place) {
    const { size: { fixed, scale, like }, format } = plan.resources[place];
    if (this.fact(place, "isBound")) return this.size(place);
    const size = fixed ?? scale?.map((share, axis) => Math.max(1, Math.floor(share * this.viewport[axis]))) ?? this.declaredSize(like);
    return [size[0], format ? size[1] : 1];
  }

  followSizes() {
    plan.resources.forEach((_, place) => {
      const size = this.declaredSize(place);
      if (`${size}` !== this.declaredSizes[place] && !this.fact(place, "isBound")) this.reset(place, size);
      this.declaredSizes[place] = `${size}`;
    });
  }

  reset(place, size) {
    this.resize(place, false, size);
    const { clear } = plan.resources[place], words = this.store[FIRST_RESOURCE + place];
    const isBlank = clear.every((word) => word === 0);
    for (let at = 0; !isBlank && at < words.length; at += clear.length) words.set(clear, at);
    this.setFacts(place, { isFresh: 1, copies: isBlank ? BOTH : HOST });
  }

  commands() {
    return (this.encoder ??= this.device.createCommandEncoder());
  }

  submit() {
    if (!this.encoder) return;
    this.device.queue.writeBuffer(this.parameterBuffer, 0, this.parameters, 0, this.used);
    this.device.queue.submit([this.encoder.finish()]);
    [this.encoder, this.used] = [null, 0];
  }

  storage(words) {
    return this.device.createBuffer({ size: 4 * words, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST });
  }

  // A buffer itself, or the room in which a texture is lent as one.
  buffer(place) {
    return (this.residents[place].buffer ??= this.storage(this.store[FIRST_RESOURCE + place].length));
  }

  resize(place, keeps, [width, height]) {
    const { id, format, stride } = plan.resources[place], pitch = roundUp(width, format ? 64 : 1) * stride;
    if (pitch * height > 1 << 25 || (format && Math.max(width, height) > 8192)) throw new Error(`${id} cannot be ${width} x ${height}`);
    const kept = keeps ? Math.min(width, this.fact(place, "width")) * stride : 0, words = new Uint32Array(Math.max(pitch * height, stride));
    if (kept) {
      this.upload(place);
      words.set(this.store[FIRST_RESOURCE + place].subarray(0, kept));
    }
    const { TEXTURE_BINDING, STORAGE_BINDING, RENDER_ATTACHMENT, COPY_SRC, COPY_DST } = GPUTextureUsage;
    const usage = TEXTURE_BINDING | STORAGE_BINDING | RENDER_ATTACHMENT | COPY_SRC | COPY_DST, old = kept && this.buffer(place);
    this.store[FIRST_RESOURCE + place] = words;
    this.residents[place] = { texture: format && this.device.createTexture({ size: [width, height], format, usage }), pitch, unsent: [] };
    if (kept) this.commands().copyBufferToBuffer(old, 0, this.buffer(place), 0, 4 * kept);
    this.setFacts(place, { width, height, hasDepth: 0, copies: kept ? this.fact(place, "copies") : BOTH });
    this.groups = this.groups.map((group, pass) => (plan.passes[pass].bindings.some((it) => it.resource === place) ? null : group));
  }

  wrote(place, run) {
    const reports = this.residents[place].unsent.push(run);
    if (reports > MOST_REPORTS && this.fact(place, "copies") === BOTH) this.setFacts(place, { copies: HOST });
  }

  upload(place) {
    const { texture, pitch, unsent } = this.residents[place], words = this.store[FIRST_RESOURCE + place], { stride } = plan.resources[place];
    const runs = unsent.splice(0), isWhole = this.fact(place, "copies") === HOST;
    if (isWhole) this.setFacts(place, { copies: BOTH });
    for (const [first, length] of isWhole ? [[0, words.length]] : runs) {
      this.submit();
      const run = words.subarray(first, first + length), origin = [(first % pitch) / stride, Math.floor(first / pitch)];
      if (texture) this.device.queue.writeTexture({ texture, origin }, run, { bytesPerRow: 4 * pitch }, isWhole ? this.size(place) : [1, 1]);
      else this.device.queue.writeBuffer(this.buffer(place), 4 * first, run);
    }
  }

  copyOut(place, buffer) {
    const { texture, pitch } = this.residents[place];
    if (texture) this.commands().copyTextureToBuffer({ texture }, { buffer, bytesPerRow: 4 * pitch }, this.size(place));
    else this.commands().copyBufferToBuffer(this.buffer(place), 0, buffer, 0, buffer.size);
  }

  async fetch(place) {
    if (this.fact(place, "copies") !== DEVICE) return;
    const words = this.store[FIRST_RESOURCE + place];
    const staging = this.device.createBuffer({ size: words.byteLength, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    this.upload(place);
    this.copyOut(place, staging);
    this.submit();
    await staging.mapAsync(GPUMapMode.READ);
    words.set(new Uint32Array(staging.getMappedRange()));
    staging.destroy();
    this.setFacts(place, { copies: BOTH });
  }

  copy(from, to, [source, destination, words]) {
    [from, to].forEach((place) => this.upload(place));
    const via = from === to ? this.storage(words) : null;
    if (via) this.commands().copyBufferToBuffer(this.buffer(from), 4 * source, via, 0, 4 * words);
    this.commands().copyBufferToBuffer(via ?? this.buffer(from), via ? 0 : 4 * source, this.buffer(to), 4 * destination, 4 * words);
    this.setFacts(to, { copies: DEVICE });
  }

  prepare(passes) {
    for (const pass of passes) plan.passes[pass].bindings.forEach(({ resource }) => this.upload(resource));
    if (this.used > PARAMETER_WORDS / 2) this.submit();
  }

  bind(encoder, number, pass, given) {
    const { bindings, captured } = plan.passes[pass], words = [...given, ...captured.map((word) => this.store[STATE][word])];
    const bound = ({ resource, layout }) => {
      const { wrap } = plan.resources[resource];
      if (layout.buffer) return [{ buffer: this.buffer(resource) }];
      const view = this.residents[resource].texture.createView();
      if (layout.texture?.sampleType !== "float") return [view];
      return [view, this.device.createSampler({ addressModeU: wrap, addressModeV: wrap, magFilter: "linear", minFilter: "linear" })];
    };
    const entries = () => [{ buffer: this.parameterBuffer, size: 4 * roundUp(words.length || 1, 4) }, ...bindings.flatMap(bound)];
    this.groups[pass] ??= this.device.createBindGroup({ layout: this.layouts[pass], entries: entries().map((resource, binding) => ({ binding, resource })) });
    encoder.setBindGroup(number, this.groups[pass], [4 * this.used]);
    this.parameters.set(words, this.used);
    this.used += roundUp(words.length, PARAMETER_ALIGNMENT);
  }

  dispatch(pass, [x, y, z, ...given]) {
    this.prepare([pass]);
    const { bindings } = plan.passes[pass], staged = bindings.filter(({ resource, layout }) => layout.buffer && plan.resources[resource].format);
    staged.forEach(({ resource }) => this.copyOut(resource, this.buffer(resource)));
    const encoder = this.commands().beginComputePass();
    encoder.setPipeline(this.computePipelines[pass]);
    this.bind(encoder, 0, pass, given);
    encoder.dispatchWorkgroups(x, y, z);
    encoder.end();
    for (const { resource } of staged) {
      const { texture, buffer, pitch } = this.residents[resource];
      this.commands().copyBufferToTexture({ buffer, bytesPerRow: 4 * pitch }, { texture }, this.size(resource));
    }
    for (const { resource, isWritten } of bindings) if (isWritten) this.setFacts(resource, { copies: DEVICE });
  }

  draw(number, [vertices, clearsDepth]) {
    const { passes, target, pipeline: { loadOp, depth } } = plan.draws[number], resident = this.residents[target];
    this.upload(target);
    this.prepare(passes);
    if (depth) resident.depth ??= this.device.createTexture({ size: this.size(target), format: "depth32float", usage: GPUTextureUsage.RENDER_ATTACHMENT });
    const depthUse = { depthClearValue: 1, depthLoadOp: clearsDepth ? "clear" : "load", depthStoreOp: "store" };
    const encoder = this.commands().beginRenderPass({
      colorAttachments: [{ view: resident.texture.createView(), loadOp, storeOp: "store" }],
      depthStencilAttachment: depth ? { view: resident.depth.createView(), ...depthUse } : undefined,
    });
    encoder.setPipeline(this.renderPipelines[number]);
    passes.forEach((pass, group) => this.bind(encoder, group, pass, []));
    encoder.draw(vertices);
    encoder.end();
    this.setFacts(target, { copies: DEVICE });
  }

  // The words of each element.
  elements(place) {
    const [width, height] = this.size(place), { stride } = plan.resources[place], { pitch } = this.residents[place];
    const firstOf = (at) => Math.floor(at / width) * pitch + (at % width) * stride;
    return Array.from({ length: width * height }, (_, at) => this.store[FIRST_RESOURCE + place].subarray(firstOf(at), firstOf(at) + stride));
  }
}

const PRESENT = `
@group(0) @binding(0) var picture: texture_2d<f32>;
@vertex fn corner(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
  return vec4f(vec2f(vec2(n & 1u, n >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}
@fragment fn pixel(@builtin(position) at: vec4f) -> @location(0) vec4f {
  return textureLoad(picture, vec2u(at.xy), 0);
}`;

class Graph {
  #runtime;
  #presenter;

  constructor(runtime) {
    [this.#runtime, this.device] = [runtime, runtime.device];
  }

  #place(id) {
    const place = plan.resources.findIndex((resource) => resource.id === id);
    if (place < 0) throw new Error(`there is no resource ${JSON.stringify(id)}`);
    return place;
  }

  setInput(id, value) {
    const input = plan.inputs.find((input) => input.id === id);
    if (!input) throw new Error(`there is no input ${JSON.stringify(id)}`);
    this.#runtime.store[STATE].set(encode(input.type, value), input.first);
  }

  setViewport(width, height) {
    this.#runtime.viewport = [width, height];
    this.#runtime.followSizes();
  }

  write(id, { width, height = 1, data }) {
    const runtime = this.#runtime, place = this.#place(id), resource = plan.resources[place], isBytes = data instanceof Uint8ClampedArray;
    runtime.reset(place, [width, height]);
    runtime.elements(place).slice(0, isBytes ? data.length / 4 : data.length).forEach((words, at) => {
      if (!resource.format) return words.set(encode(resource.type, data[at]));
      const [texel, one] = channels(resource, words);
      const given = resource.takesRed && typeof data[at] === "number" ? [data[at], 0, 0, 1] : data[at];
      texel.forEach((_, channel) => (texel[channel] = one * (isBytes ? data[4 * at + channel] / 255 : (given[channel] ?? given))));
    });
    runtime.setFacts(place, { isBound: 1, copies: HOST });
    runtime.followSizes();
  }

  async frame(builtins = {}) {
    const state = this.#runtime.store[STATE];
    plan.builtins.forEach((name, word) => (state[word] = bitsOf(builtins[name] ?? 0)));
    state[plan.builtins.length] = (builtins.prng_seed ?? 0) * 2147483647;
    await entry(this.#runtime, this.#runtime.store);
    this.#runtime.submit();
  }

  async #contents(place) {
    await this.#runtime.fetch(place);
    const resource = plan.resources[place], [width, height] = this.#runtime.size(place);
    const data = this.#runtime.elements(place).map((words) => {
      if (!resource.format) return decode(resource.type, words.values());
      const [texel, one] = channels(resource, words);
      return resource.isRedOnly ? [texel[0] / one, 0, 0, 1] : Array.from(texel, (channel) => channel / one);
    });
    return { width, height, data };
  }

  read(id = plan.output) {
    return this.#contents(this.#place(id));
  }

  async result() {
    return (await this.#contents(plan.result)).data[0];
  }

  texture(id = plan.output) {
    this.#runtime.upload(this.#place(id));
    return this.#runtime.residents[this.#place(id)].texture;
  }

  present(canvas, id = plan.output) {
    const { device } = this, texture = this.texture(id), context = canvas.getContext("webgpu"), format = navigator.gpu.getPreferredCanvasFormat();
    if (canvas.width !== texture.width || canvas.height !== texture.height) [canvas.width, canvas.height] = [texture.width, texture.height];
    if (context.getConfiguration()?.device !== device) context.configure({ device, format });
    if (!this.#presenter) {
      const module = device.createShaderModule({ code: PRESENT });
      this.#presenter = device.createRenderPipeline({ layout: "auto", vertex: { module }, fragment: { module, targets: [{ format }] } });
    }
    const view = context.getCurrentTexture().createView();
    const encoder = this.#runtime.commands().beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    encoder.setPipeline(this.#presenter);
    encoder.setBindGroup(0, device.createBindGroup({ layout: this.#presenter.getBindGroupLayout(0), entries: [{ binding: 0, resource: texture.createView() }] }));
    encoder.draw(3);
    encoder.end();
    this.#runtime.submit();
  }
}

export async function load({ device, width = 1280, height = 720 } = {}) {
  device ??= await (await navigator.gpu?.requestAdapter())?.requestDevice();
  if (!device) throw new Error("this browser has no WebGPU");
  const runtime = new Runtime(device, [width, height]);
  await runtime.compile();
  runtime.followSizes();
  return new Graph(runtime);
}
