// A worker in a browser.

import { crash, serve } from "./serve.js";

const hear = serve((message) => postMessage(message));
onmessage = ({ data }) => hear(data);
onunhandledrejection = ({ reason }) => crash(reason);
