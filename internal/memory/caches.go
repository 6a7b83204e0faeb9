package memory

// caches is the pool's side of the memory that no account holds.
type caches struct {
	resize func(limitBytes int64)
	limit  int64
}

// cacheSteps is how many sizes the caches can have. Each change of size visits all their shards.
const cacheSteps = 16

// AttachCaches has the pool call resize with what the caches may hold, now and whenever that changes.
// It is called under the pool's mutex, before the memory is used for something else.
func (p *Pool) AttachCaches(resize func(limitBytes int64)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.caches = caches{resize: resize}
	p.resizeCachesLocked()
}

func (p *Pool) resizeCachesLocked() {
	c := &p.caches
	stepBytes := p.capacity / cacheSteps
	free := p.capacity - p.shares[Etcd].used - p.shares[SQL].used
	// They grow only by two steps or more, so that an account that hovers at a step does not resize them all the time.
	if c.resize == nil || c.limit <= free && free < c.limit+2*stepBytes {
		return
	}
	c.limit = max(free-stepBytes/2, 0) / stepBytes * stepBytes
	c.resize(c.limit)
}
