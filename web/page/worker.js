// Runs the simulator off the page's thread. web/src/lib.rs is the other side.
"use strict";

const PROGRESS_EVERY_MS = 100;
/** @type {SimulatorExports} */
let core;
let lastProgress = 0;

// Addresses arrive as signed numbers, which `>>> 0` undoes.
const offered = {
  /** @param {number} share */
  progress(share) {
    if (performance.now() - lastProgress < PROGRESS_EVERY_MS) return;
    lastProgress = performance.now();
    postMessage({ share });
  },
  /** @param {number} address @param {number} length */
  reply(address, length) {
    postMessage(JSON.parse(new TextDecoder().decode(new Uint8Array(core.memory.buffer, address >>> 0, length))));
  },
};

/**
 * Plotters links wasm-bindgen, to measure text in a document. gdssim measures text itself, so none of it is called.
 * @param {WebAssembly.Module} compiled
 * @returns {any}
 */
function instantiate(compiled) {
  /** @type {WebAssembly.Imports} */
  const all = { worker: offered };
  for (const { module, name } of WebAssembly.Module.imports(compiled)) {
    (all[module] ??= {})[name] ??= () => {
      throw new Error(`${name} is not available`);
    };
  }
  return new WebAssembly.Instance(compiled, all).exports;
}

/** @param {MessageEvent<{module: WebAssembly.Module, request: object}>} message */
onmessage = ({ data }) => {
  try {
    core ??= instantiate(data.module);
    const request = new TextEncoder().encode(JSON.stringify(data.request));
    const address = core.reserve(request.length) >>> 0;
    new Uint8Array(core.memory.buffer).set(request, address);
    core.answer();
  } catch (cause) {
    postMessage({ error: `the simulator stopped, perhaps for lack of memory: ${cause}`, crashed: true });
  }
};
