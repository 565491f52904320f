heard.push("module");
window.sdk = stabledgePlugin;
window.next = (name) => new Promise((resolve) => sdk.events.on(name, resolve));
window.codeOf = (request) =>
  request.then(
    () => "no error",
    ({ code }) => code,
  );
window.png = () => {
  const canvas = new OffscreenCanvas(30, 20);
  canvas.getContext("2d").fillRect(0, 0, 9, 9);
  return canvas.convertToBlob();
};
window.context = await sdk.ready();
