// The copy on the device, and its updates. A page that is open never depends on either.

const SCOPE = new URL(".", location).href;
const KEEP_AWAKE_MS = 10_000;

// Sends a worker a message, and gives its reply.
export function call(worker, message) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(message, [port2]);
  return new Promise((resolve) => (port1.onmessage = ({ data }) => (port1.close(), resolve(data))));
}

export function mayLeave() {
  return dispatchEvent(new Event("leave", { cancelable: true }));
}

export function reveal(id, isShown = true) {
  document.getElementById(id).hidden = !isShown;
}

// Gives whether the worker reached this state. Firefox would stop one that downloads in silence.
function reaches(worker, state) {
  const waking = setInterval(() => worker.postMessage("stay"), KEEP_AWAKE_MS);
  return new Promise((resolve) => {
    const check = () => [state, "redundant"].includes(worker.state) && resolve(worker.state === state);
    worker.addEventListener("statechange", check);
    check();
  }).finally(() => clearInterval(waking));
}

function offer(update) {
  reveal("update");
  reveal("update-waits");
  document.querySelector("#update button").onclick = async () => {
    if (!mayLeave()) return;
    update.postMessage("update");
    await reaches(update, "activated");
    location.reload();
  };
}

function watchForUpdates(registration) {
  const follow = async (worker) => worker && (await reaches(worker, "installed")) && offer(worker);
  const look = () => document.hidden || registration.update().catch(() => {}); // there may be no connection
  registration.addEventListener("updatefound", () => follow(registration.installing));
  document.addEventListener("visibilitychange", look);
  follow(registration.waiting);
  follow(registration.installing);
  look();
}

async function install() {
  const progress = new BroadcastChannel(SCOPE);
  progress.onmessage = ({ data }) => {
    reveal("downloading");
    document.querySelector("#downloading progress").value = data;
  };
  try {
    const registration = await navigator.serviceWorker.register("service-worker.js");
    return (await reaches(registration.installing ?? registration.waiting ?? registration.active, "activated")) ? registration : null;
  } finally {
    progress.close();
  }
}

async function confirmCopy(registration) {
  const isWhole = Boolean(registration) && (await call(registration.active, "store"));
  reveal(isWhole ? "stored" : "not-stored");
}

// Waits for the first download. Where nothing can be stored, the app runs from the web host.
export async function storeApp() {
  let registration;
  try {
    registration = await navigator.serviceWorker.getRegistration();
    if (registration?.scope !== SCOPE || !registration.active) registration = await install();
  } catch {
    registration = null;
  }
  confirmCopy(registration);
  if (registration) watchForUpdates(registration);
  if (matchMedia("(display-mode: standalone)").matches) navigator.storage?.persist?.();
}
