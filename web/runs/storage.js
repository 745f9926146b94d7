// What the panels of each workflow last showed, kept in the browser so that it outlives a reload.
const [DATABASE, STORE, MOST_WORKFLOWS] = ["vigor-panels", "workflows", 40];

const answer = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }));

let database;
async function store(mode) {
  if (!database) {
    const request = indexedDB.open(DATABASE);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE).createIndex("saved", "saved");
    database = answer(request);
  }
  return (await database).transaction(STORE, mode).objectStore(STORE);
}

// A browser may refuse to store anything. The panels then only start empty.
const refused = (error) => console.warn("VIGOR cannot keep its panels across a reload:", error);

export const loadStates = (key) =>
  store("readonly")
    .then((workflows) => answer(workflows.get(key)))
    .then((record) => record?.states, refused);

export const saveStates = (key, states) =>
  store("readwrite")
    .then(async (workflows) => {
      workflows.put({ saved: Date.now(), states }, key);
      for (const old of (await answer(workflows.index("saved").getAllKeys())).slice(0, -MOST_WORKFLOWS)) workflows.delete(old);
    })
    .catch(refused);
