// The tables that Python computed. They are packed, since most of their numbers repeat.

function bytesOf(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  return bytes;
}

const packed = new Blob([bytesOf(document.getElementById("content").textContent)]);
const data = await new Response(
  packed.stream().pipeThrough(new DecompressionStream("deflate")),
).json();
