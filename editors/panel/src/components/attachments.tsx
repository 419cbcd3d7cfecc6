// What goes with the draft: the editor's selection, and images.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Panel } from "../model/panel";
import { Button, Icon } from "./controls";
import { basename } from "../model/format";

export function Attachments({ panel }: { panel: Panel }): JSX.Element {
  const { selection, sendsSelection, current: chat } = panel;
  const lines = selection && [...new Set([selection.first_line, selection.last_line])].join("–");
  return (
    <div class="attachments">
      {selection && (
        <button
          class="chip"
          aria-pressed={sendsSelection}
          title={
            sendsSelection ? "These lines go with your message. Click to leave them out." : "Click to send these lines"
          }
          onClick={() => panel.update(() => (panel.sendsSelection = !sendsSelection))}
        >
          <Icon name={sendsSelection ? "eye" : "eye-closed"} />
          <span>{`${basename(selection.path)}:${lines}`}</span>
        </button>
      )}
      {chat.typing.images.map((url, index) => (
        <span class="chip">
          <img src={url} alt={`Image ${index + 1}`} />
          <Button
            look="icon"
            icon="close"
            label="Remove the image"
            onPress={() => panel.update(() => chat.typing.images.splice(index, 1))}
          />
        </span>
      ))}
    </div>
  );
}

/** A phone can seldom paste an image, and never drop one. */
export function ImagePicker({ panel }: { panel: Panel }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const take = (event: Event & { currentTarget: HTMLInputElement }): void => {
    attachImages(panel, event, event.currentTarget);
    // Otherwise the same file could not be picked again.
    event.currentTarget.value = "";
  };
  return (
    <>
      <input ref={input} type="file" accept="image/*" multiple hidden onChange={take} />
      <Button look="icon" icon="file-media" label="Attach an image" onPress={() => input.current?.click()} />
    </>
  );
}

/** Takes the images of a paste, a drop or a picker. The server judges their kind and size. */
export function attachImages(panel: Panel, event: Event, data: { files: FileList | null } | null): void {
  const chat = panel.current;
  for (const file of data?.files ?? []) {
    if (!file.type.startsWith("image/")) continue;
    event.preventDefault();
    const reader = new FileReader();
    reader.onload = () => panel.update(() => chat.typing.images.push(reader.result as string));
    reader.readAsDataURL(file);
  }
}
