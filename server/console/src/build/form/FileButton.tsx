import { FolderOpen } from "lucide-react";
import { useState } from "react";
import { FolderView } from "../../pages/files/FolderView";
import { Dialog, DialogButton } from "../../ui/Dialog";

export function FileButton({ choose }: { choose: (path: string) => void }) {
  const [folder, setFolder] = useState("");
  const dialog = (close: () => void) => {
    const take = (path: string) => {
      close();
      choose(path);
    };
    return (
      <Dialog title="Choose a file" close={close} isWide>
        <FolderView key={folder} {...{ folder, setFolder }} choose={take} />
      </Dialog>
    );
  };
  return (
    <DialogButton icon={FolderOpen} look="quiet" dialog={dialog}>
      Choose or upload
    </DialogButton>
  );
}
