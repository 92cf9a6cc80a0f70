import { useFilter } from "../../ui/links";
import { Card, Page } from "../../ui/Page";
import { FolderView } from "./FolderView";

export function FilesPage() {
  const [folder = "", setFolder] = useFilter("path");
  return (
    <Page title="Files" lead="The data in the project's folder: what workflows read, and what they export.">
      <Card>
        <FolderView key={folder} {...{ folder, setFolder }} />
      </Card>
    </Page>
  );
}
