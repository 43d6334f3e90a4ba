// Puts a command or a link on the clipboard, and shows it.

import { byId } from "./dom.js";

export async function share(text, advice = "") {
  const isCopied = await navigator.clipboard.writeText(text).then(
    () => true,
    () => false,
  );
  byId("copied").hidden = false;
  byId("copied-note").textContent = `${isCopied ? "Copied." : "The browser has not let it be copied."} ${advice}`;
  Object.assign(byId("copied-text"), { value: text }).select();
}

export function hideShared() {
  byId("copied").hidden = true;
}
