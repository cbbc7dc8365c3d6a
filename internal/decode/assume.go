package decode

// Assume makes later reads of a file return data, so that an edit can be tried before it is saved.
func (f *Folder) Assume(name string, data []byte) { f.files.Store(name, data) }

// Forget makes the next read of a file go to the disk.
func (f *Folder) Forget(name string) { f.files.Delete(name) }
