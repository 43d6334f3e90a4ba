// The images of a document's texture inputs. The server keeps their files, so they outlast a reload.

import { optionsOf } from "./options.js";
import { uploaded } from "./server.js";

/** A larger image is scaled down to this side. */
const LONGEST_SIDE = 2048;
const USUAL_VIEWPORT = [640, 360];

/** The pixels of a file. Its values are taken as they are, as the command takes them. */
export async function decode(file, name) {
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" }).catch(() => undefined);
  if (!bitmap) throw new Error(file.size ? `${name} is not an image` : `${name} is no longer there; drop it again`);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  const context = new OffscreenCanvas(width, height).getContext("2d");
  context.drawImage(bitmap, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

export const pixelsOf = async ({ id, name }) => decode(await uploaded(id), name);

/** With an image, it has the shape of the first, and its size too unless one is chosen. */
export function viewportOf(work) {
  const [{ size }, image] = [optionsOf(work), work.files[0]?.[1].size];
  if (size === "auto") return image ?? USUAL_VIEWPORT;
  const box = size.split("x").map(Number);
  if (!image) return box;
  const scale = Math.min(box[0] / image[0], box[1] / image[1]);
  return image.map((side) => Math.max(Math.round(side * scale), 1));
}
